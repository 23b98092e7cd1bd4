/*
 * block_cache.c: the cache, its buffers and its disk, which is a file in memory.
 *
 * Nothing is allocated or freed under the cache's lock, since the low-memory callback takes it.
 */
#include "block_cache.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <uma/malloc.h>
#include <uma/pressure.h>

#include "common.h"
#include "load.h"

#define DISK_BYTES (16 * MIB) /* Blocks share it, so that it is quick to make. */
#define SHRINK_SHARE 32       /* Of the cache, for each report of low memory. */
#define FLOOR_SHARE 8         /* Of memory_limit, below which it does not shrink. */
#define PAUSE_INSERTIONS 256  /* Between a report and new growth. */
#define ZONES_PER_DOUBLING 4

struct block {
	TAILQ_ENTRY(block) link; /* If it has data. */
	struct buffer buffer;
};

static struct block *blocks;
static uma_zone_t *zones; /* By sectors, or NULL for malloc. */
static size_t floor_bytes, ceiling_bytes;
static bool copies;
static int disk;
static struct rusage usage_at_start;

static _Alignas(CACHE_LINE) _Atomic uint64_t live_bytes, peak_live_bytes, failures;

static struct {
	_Alignas(CACHE_LINE) pthread_mutex_t lock;
	TAILQ_HEAD(, block) by_age; /* The least recently used first. */
	size_t bytes, target_bytes, pause;
	uint64_t reads, hits;
} cache = { PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, .by_age = TAILQ_HEAD_INITIALIZER(cache.by_age) };

static struct buffer
buffer_alloc(size_t bytes)
{
	void *data =
	    zones != NULL ? uma_zalloc(zones[bytes / SECTOR_BYTES], M_NOWAIT) : uma_malloc(bytes);

	if (data == NULL) {
		failures++;
		return (struct buffer){ 0 };
	}
	raise_to(&peak_live_bytes, atomic_fetch_add(&live_bytes, bytes) + bytes);
	return (struct buffer){ data, bytes };
}

static void
buffer_free(struct buffer buffer)
{
	if (buffer.data == NULL)
		return;
	live_bytes -= buffer.bytes;
	if (zones != NULL)
		uma_zfree(zones[buffer.bytes / SECTOR_BYTES], buffer.data);
	else
		uma_mfree(buffer.data);
}

static struct buffer
remove_locked(struct block *block)
{
	struct buffer buffer = block->buffer;

	if (buffer.data != NULL)
		TAILQ_REMOVE(&cache.by_age, block, link);
	cache.bytes -= buffer.bytes;
	block->buffer = (struct buffer){ 0 };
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
		cache.target_bytes = MIN(MAX(cache.target_bytes, cache.bytes), ceiling_bytes);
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
		read_back(block->buffer.data, 1);
		TAILQ_REMOVE(&cache.by_age, block, link);
		TAILQ_INSERT_TAIL(&cache.by_age, block, link);
	}
	pthread_mutex_unlock(&cache.lock);
	return hit;
}

static off_t
disk_offset(size_t block, size_t bytes)
{
	return (off_t)(block * roundup(bytes, (size_t)PAGE_BYTES) % DISK_BYTES);
}

static void
check_transfer(ssize_t moved, size_t bytes)
{
	check(moved < 0 ? errno : (size_t)moved != bytes ? EIO : 0, "the disk");
}

void
block_read(size_t block, size_t bytes)
{
	if (look_up(&blocks[block]))
		return;
	struct buffer buffer = buffer_alloc(bytes);

	if (buffer.data == NULL)
		return;
	if (copies)
		check_transfer(pread(disk, buffer.data, bytes, disk_offset(block, bytes)), bytes);
	else
		written(buffer.data, bytes);
	insert(&blocks[block], buffer);
}

static struct buffer
filled_buffer(size_t bytes)
{
	struct buffer buffer = buffer_alloc(bytes);

	if (buffer.data != NULL && copies)
		memset(buffer.data, STAMP, bytes);
	else if (buffer.data != NULL)
		written(buffer.data, bytes);
	return buffer;
}

struct buffer
block_write(size_t block, size_t bytes)
{
	struct buffer buffer = filled_buffer(bytes);

	insert(&blocks[block], buffer);
	return buffer.data != NULL ? filled_buffer(bytes) : buffer;
}

static void
write_out(size_t block, struct buffer buffer)
{
	off_t offset = disk_offset(block, buffer.bytes);

	if (copies && buffer.data != NULL)
		check_transfer(pwrite(disk, buffer.data, buffer.bytes, offset), buffer.bytes);
}

void
block_write_through(size_t block, size_t bytes)
{
	struct buffer buffer = filled_buffer(bytes);

	write_out(block, buffer);
	insert(&blocks[block], buffer);
}

void
block_flush(size_t block, struct buffer copy)
{
	write_out(block, copy);
	buffer_free(copy);
}

size_t
buffer_size_after(size_t bytes)
{
	size_t step = SECTOR_BYTES;

	while (2 * step * ZONES_PER_DOUBLING <= bytes)
		step *= 2;
	return bytes + step;
}

static void
create_zones(size_t largest_bytes)
{
	zones = scratch(largest_bytes / SECTOR_BYTES + 1, sizeof(*zones));
	for (size_t bytes = 0; (bytes = buffer_size_after(bytes)) <= largest_bytes;) {
		char name[UMA_NAME_SIZE];

		snprintf(name, sizeof(name), "buffer-%zu", bytes);
		zones[bytes / SECTOR_BYTES] = uma_zcreate(
		    name, bytes, NULL, NULL, NULL, NULL, SECTOR_BYTES - 1, UMA_ZONE_MALLOC);
	}
}

static void
create_disk(size_t bytes)
{
	char page[PAGE_BYTES];

	memset(page, STAMP, sizeof(page));
	disk = memfd_create("disk", 0);
	check(disk < 0 ? errno : 0, "memfd_create");
	for (size_t done = 0; done < bytes; done += sizeof(page))
		check_transfer(write(disk, page, sizeof(page)), sizeof(page));
}

/*
 * A virtual machine gives memory that lies free back to its host, and the next process to touch it
 * runs at a third of the speed. This pays that price before the timing, and resets the peak RSS.
 */
static void
warm_the_machine(size_t bytes)
{
	char *memory = scratch(bytes, 1);
	int fd = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);

	madvise(memory, bytes, MADV_HUGEPAGE);
	munmap(written(memory, bytes), bytes);
	check(fd < 0 || write(fd, "5", 1) != 1 ? errno : 0, "/proc/self/clear_refs");
	close(fd);
}

void
block_cache_open(size_t block_count, size_t largest_bytes, size_t most_bytes)
{
	struct uma_heap_stats heap;

	blocks = memset(scratch(block_count, sizeof(*blocks)), 0, block_count * sizeof(*blocks));
	uma_get_heap_stats(&heap);
	copies = parameter("copy") != 0;
	if (copies) {
		create_disk(DISK_BYTES + largest_bytes);
		warm_the_machine(
		    MIN(2 * most_bytes, heap.memory_limit != 0 ? heap.memory_limit : SIZE_MAX));
	}
	if (PARAMETER_CHOICE("source", "malloc", "zones") == 1)
		create_zones(largest_bytes);
	check(uma_lowmem_register(shrink, NULL), "uma_lowmem_register");
	floor_bytes = MIN(heap.memory_limit / FLOOR_SHARE, most_bytes);
	ceiling_bytes = most_bytes;
	getrusage(RUSAGE_SELF, &usage_at_start);
}

struct block_cache_counts
block_cache_counts(void)
{
	pthread_mutex_lock(&cache.lock);
	struct block_cache_counts counts = { cache.reads, cache.hits, failures, cache.bytes,
		peak_live_bytes };

	pthread_mutex_unlock(&cache.lock);
	return counts;
}

static uint64_t
count_contentions(void)
{
	struct uma_snapshot *now = snapshot();
	uint64_t count = now->heap.pool_lock.contentions;

	for (size_t i = 0; i < now->zone_count; i++)
		count += now->zones[i].zone_lock.contentions + now->zones[i].keg_lock.contentions;
	uma_snapshot_free(now);
	return count;
}

void
block_cache_report(size_t requests)
{
	struct block_cache_counts counts = block_cache_counts();
	struct uma_heap_stats heap;
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	uma_get_heap_stats(&heap);
	report_real(
	    "requests/s", (double)(requests - counts.failures) * NS_PER_S / (double)stopwatch_ns());
	report_real("hit_percent", 100 * (double)counts.hits / (double)MAX(counts.reads, 1));
	report_count("failures", counts.failures);
	report_count("lowmem_events", heap.lowmem_events);
	report_count("purges", heap.cpu_purges);
	report_count("contentions", count_contentions());
	report_count("system_calls", heap.mmaps + heap.munmaps + heap.madvises + heap.membarriers);
	report_count("faults", (uint64_t)(usage.ru_minflt - usage_at_start.ru_minflt));
	report_real("peak_live_MiB", (double)counts.peak_live_bytes / MIB);
	report_real("peak_RSS_MiB", (double)peak_rss_bytes() / MIB);
	report_real("held/live", (double)heap.peak_resident_bytes / (double)counts.peak_live_bytes);
}
