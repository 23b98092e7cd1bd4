/*
 * block_cache.c: the cache and its buffers.
 *
 * Nothing is allocated or freed under the cache's lock, since the low-memory callback takes it.
 * Virtual time leaves that lock out, as a real block cache has many.
 */
#include "block_cache.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <uma/conf.h>
#include <uma/malloc.h>
#include <uma/pressure.h>

#include "arena.h"
#include "common.h"
#include "load.h"
#include "machine.h"

#define SHRINK_SHARE 32      /* Of the cache, for each report of low memory. */
#define FLOOR_SHARE 8        /* Of memory, below which it does not shrink. */
#define PAUSE_INSERTIONS 256 /* Between a report and new growth. */

struct block {
	TAILQ_ENTRY(block) link; /* If it has data. */
	struct buffer buffer;
};

static struct block *blocks;
static size_t (*block_bytes)(size_t block);
static bool uses_arena;
static uma_zone_t *zones; /* By sectors. */
static size_t zone_bytes, floor_bytes, disk_ns;
static struct uma_heap_stats at_start;
static _Atomic uint64_t failures;

static struct {
	alignas(CACHE_LINE) pthread_mutex_t lock;
	TAILQ_HEAD(, block) by_age; /* The least recently used first. */
	size_t bytes, target_bytes, pause;
	uint64_t reads, hits;
} cache = { MACHINE_LOCK_INITIALIZER, .by_age = TAILQ_HEAD_INITIALIZER(cache.by_age) };

static void *
try_arena(size_t bytes)
{
	return bytes <= zone_bytes ? uma_zalloc(zones[bytes / SECTOR_BYTES], M_NOWAIT)
				   : arena_map(bytes);
}

/* Out of addresses, the kernel reports low memory and drains, and purges only if that fails. */
static void *
take_from_arena(size_t bytes)
{
	void *data = try_arena(bytes);

	for (enum uma_pressure level = UMA_PRESSURE_HIGH;
	    data == NULL && level <= UMA_PRESSURE_CRITICAL; level++) {
		uma_pressure_apply(level);
		data = try_arena(bytes);
	}
	return data;
}

struct buffer
block_copy(size_t block)
{
	size_t bytes = block_bytes(block);
	void *data = uses_arena ? take_from_arena(bytes) : uma_malloc(bytes);

	machine_called(1);
	if (data == NULL) {
		failures++;
		return (struct buffer){};
	}
	machine_write(data, bytes);
	return (struct buffer){ data, bytes };
}

void
buffer_free(struct buffer buffer)
{
	if (buffer.data == NULL)
		return;
	machine_called(1);
	if (!uses_arena)
		uma_mfree(buffer.data);
	else if (buffer.bytes <= zone_bytes)
		uma_zfree(zones[buffer.bytes / SECTOR_BYTES], buffer.data);
	else
		arena_unmap(buffer.data, buffer.bytes);
}

static struct buffer
remove_locked(struct block *block)
{
	struct buffer buffer = block->buffer;

	if (buffer.data != NULL)
		TAILQ_REMOVE(&cache.by_age, block, link);
	cache.bytes -= buffer.bytes;
	block->buffer = (struct buffer){};
	return buffer;
}

/* Called with the lock, which it releases. */
static void
evict_and_unlock(void)
{
	while (cache.bytes > cache.target_bytes) {
		struct buffer oldest = remove_locked(TAILQ_FIRST(&cache.by_age));

		pthread_mutex_unlock(&cache.lock);
		buffer_free(oldest);
		pthread_mutex_lock(&cache.lock);
	}
	pthread_mutex_unlock(&cache.lock);
}

static void
shrink(void *arg, enum uma_pressure level)
{
	(void)arg, (void)level;
	pthread_mutex_lock(&cache.lock);
	cache.target_bytes = MAX(cache.bytes - cache.bytes / SHRINK_SHARE, floor_bytes);
	cache.pause = PAUSE_INSERTIONS;
	evict_and_unlock();
}

static void
insert(struct block *block, struct buffer buffer)
{
	pthread_mutex_lock(&cache.lock);
	struct buffer old = remove_locked(block);

	block->buffer = buffer;
	cache.bytes += buffer.bytes;
	if (buffer.data != NULL)
		TAILQ_INSERT_TAIL(&cache.by_age, block, link);
	if (cache.pause > 0)
		cache.pause--;
	else
		cache.target_bytes = MAX(cache.target_bytes, cache.bytes);
	evict_and_unlock();
	buffer_free(old);
}

static bool
look_up(struct block *block)
{
	pthread_mutex_lock(&cache.lock);
	bool hit = block->buffer.data != NULL;

	cache.reads++;
	if (hit) {
		cache.hits++;
		TAILQ_REMOVE(&cache.by_age, block, link);
		TAILQ_INSERT_TAIL(&cache.by_age, block, link);
	}
	pthread_mutex_unlock(&cache.lock);
	return hit;
}

void
block_write(size_t block)
{
	insert(&blocks[block], block_copy(block));
}

void
block_read(size_t block)
{
	if (look_up(&blocks[block]))
		return;
	block_write(block);
	machine_sleep(disk_ns);
}

size_t
size_after(size_t bytes, size_t steps)
{
	size_t step = SECTOR_BYTES;

	while (2 * step * steps <= bytes)
		step *= 2;
	return bytes + step;
}

static void
create_zones(size_t steps)
{
	size_t sectors = 1;

	if (steps == 0 || !powerof2(zone_bytes) || !powerof2(steps))
		fail("zone_bytes and zone_steps must be powers of two");
	zones = scratch(zone_bytes / SECTOR_BYTES + 1, sizeof(*zones));
	for (size_t bytes = 0; (bytes = size_after(bytes, steps)) <= zone_bytes;) {
		char name[UMA_NAME_SIZE];

		snprintf(name, sizeof(name), "buffer-%zu", bytes);
		uma_zone_t zone = uma_zcreate(
		    name, bytes, NULL, NULL, NULL, NULL, SECTOR_BYTES - 1, UMA_ZONE_MALLOC);

		arena_serve(zone);
		while (sectors <= bytes / SECTOR_BYTES)
			zones[sectors++] = zone;
	}
}

static struct uma_heap_stats
heap_now(void)
{
	struct uma_heap_stats heap;

	uma_get_heap_stats(&heap);
	return heap;
}

void
block_cache_open(size_t block_count, size_t (*bytes_of)(size_t block))
{
	size_t memory_bytes = parameter("memory_bytes"), filled = 0;
	char limit[64];

	blocks = scratch(block_count, sizeof(*blocks));
	block_bytes = bytes_of;
	floor_bytes = memory_bytes / FLOOR_SHARE;
	disk_ns = parameter("disk_ns");
	uses_arena = PARAMETER_CHOICE("source", "malloc", "arena") == 1;
	if (uses_arena) {
		zone_bytes = parameter("zone_bytes");
		arena_open(memory_bytes);
		create_zones(parameter("zone_steps"));
	} else {
		snprintf(limit, sizeof(limit), "memory_limit=%zu", memory_bytes);
		check(uma_conf_set(limit, NULL), limit);
	}
	check(uma_lowmem_register(shrink, NULL), "uma_lowmem_register");
	machine_bind(0);
	while (filled < block_count && cache.pause == 0)
		block_write(filled++);
	at_start = heap_now();
}

void
block_cache_sample(size_t requests)
{
	static double cached_sum, free_sum, count;
	struct uma_snapshot *now = snapshot();
	double cached = (double)cache.bytes / MIB, thousands = (double)requests / 1000;
	double free = 0;
	uint64_t largest = 0;

	for (const struct uma_zone_stats *zone = now->zones; zone < now->zones + now->zone_count;
	    zone++) {
		free += (double)((zone->free - zone->keg_items) * zone->size) / MIB;
		largest = MAX(largest, zone->bucket_size * zone->size);
	}
	uma_snapshot_free(now);
	report_point("in_buckets_MiB_over_time", thousands, free);
	count++;
	report_real("block_cache_MiB", (cached_sum += cached) / count);
	report_real("in_buckets_MiB", (free_sum += free) / count);
	report_count("largest_bucket_KiB", largest / KIB);
}

void
block_cache_report(size_t requests)
{
	const struct uma_heap_stats heap = heap_now();

	report_real("requests/s",
	    (double)(requests - MIN(failures, requests)) * NS_PER_S / (double)machine_elapsed_ns());
	report_real("hit_percent", 100 * (double)cache.hits / (double)MAX(cache.reads, 1));
	report_count("failures", failures);
	report_count("lowmem_events", heap.lowmem_events - at_start.lowmem_events);
	report_count("purges", heap.cpu_purges - at_start.cpu_purges);
	report_count(
	    "peak_MiB", (uses_arena ? arena_peak_bytes() : heap.peak_resident_bytes) / MIB);
	if (uses_arena)
		report_real("free_when_refused_MiB", (double)arena_unfit_bytes() / MIB);
	machine_report();
}
