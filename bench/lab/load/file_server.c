/*
 * file_server.c: a block cache on `cpus` virtual CPUs, under a load that keeps shifting.
 *
 * In each of `phases`, half of the CPUs are busy and most requests go to a quarter of the sizes. A
 * request in five is a write, whose copy waits until one CPU flushes a whole group, as in ZFS. The
 * data set has `data_bytes`, in equally many blocks of each size up to `largest_bytes`.
 *
 * `threads` share the CPUs, and a tick is one request on each busy CPU. With one thread the counts
 * are the same in every run, and `samples` of them are taken.
 */
#include <sys/param.h>

#include "block_cache.h"
#include "load.h"

#define SIZES_MAX 64
#define HOT_PERCENT 80
#define WRITE_PERCENT 20
#define GROUP_WRITES 256 /* Between two flushes, for all threads together. */

struct write {
	size_t block;
	struct buffer copy;
};

struct player {
	uint64_t random;
	struct write group[GROUP_WRITES];
	size_t writes;
};

static uma_vcpu_t *cpus;
static size_t cpu_count, busy_count, thread_count, phases, ticks, samples;
static size_t sizes[SIZES_MAX], size_count, blocks_per_size;

static size_t
choose(struct player *player, size_t bound)
{
	return pick_below(random_next(&player->random), bound);
}

static size_t
choose_size(struct player *player, size_t phase)
{
	size_t hot_count = howmany(size_count, 4);

	if (choose(player, 100) >= HOT_PERCENT)
		return choose(player, size_count);
	return (phase * hot_count + choose(player, hot_count)) % size_count;
}

static void
serve(struct player *player, size_t phase)
{
	size_t size = choose_size(player, phase);
	/* Low numbers are the popular ones. */
	size_t block = size * blocks_per_size + choose(player, 1 + choose(player, blocks_per_size));

	if (choose(player, 100) >= WRITE_PERCENT) {
		block_read(block, sizes[size]);
		return;
	}
	player->group[player->writes++] = (struct write){ block, block_write(block, sizes[size]) };
	if (player->writes < howmany(GROUP_WRITES, thread_count))
		return;
	for (size_t i = 0; i < player->writes; i++)
		block_flush(player->group[i].block, player->group[i].copy);
	player->writes = 0;
}

static void
take_sample(size_t tick)
{
	static double cached_sum, free_sum, free_peak, bucket_peak, count;
	struct uma_snapshot *now = snapshot();
	double cached = (double)block_cache_counts().cached_bytes / MIB;
	double free = (double)(now->heap.cpu_cache_bytes + now->heap.bucket_cache_bytes) / MIB;
	double bucket = 0, thousands = (double)(tick * busy_count) / 1000;

	for (size_t i = 0; i < now->zone_count; i++)
		if (!(now->zones[i].flags & UMA_ZFLAG_BUCKET))
			bucket += (double)now->zones[i].bucket_size / (double)size_count;
	uma_snapshot_free(now);
	report_point("block_cache_MiB_over_time", thousands, cached);
	report_point("in_buckets_MiB_over_time", thousands, free);
	report_point("bucket_size_over_time", thousands, bucket);
	count++;
	report_real("block_cache_MiB", (cached_sum += cached) / count);
	report_real("in_buckets_MiB", (free_sum += free) / count);
	report_real("in_buckets_peak", free_peak = MAX(free_peak, free));
	report_real("bucket_size_peak", bucket_peak = MAX(bucket_peak, bucket));
}

static void
play_tick(struct player *player, size_t thread, size_t phase)
{
	size_t first = phase * cpu_count / 3;

	for (size_t i = first; i < first + busy_count; i++) {
		if (i % cpu_count % thread_count != thread)
			continue;
		uma_vcpu_bind(cpus[i % cpu_count]);
		serve(player, phase);
	}
}

static void
run_player(struct member *member)
{
	struct player player = { .random = member->index };

	stopwatch_start();
	for (size_t phase = 0, tick = 0; phase < phases; phase++) {
		for (; tick < (phase + 1) * ticks / phases; tick++) {
			play_tick(&player, member->index, phase);
			if (member->index == 0)
				uma_clock_step(1);
			if ((tick + 1) * samples / ticks != tick * samples / ticks)
				take_sample(tick + 1);
		}
		team_wait();
	}
	uma_vcpu_bind(NULL);
	stopwatch_stop();
}

LOAD("file-server")
{
	size_t largest_bytes = parameter("largest_bytes"), one_of_each_bytes = 0;

	cpu_count = parameter("cpus");
	busy_count = howmany(cpu_count, 2);
	thread_count = parameter("threads");
	phases = parameter("phases");
	samples = thread_count == 1 ? parameter("samples") : 0;
	ticks = MAX(parameter("requests") / busy_count, 1);
	for (size_t bytes = SECTOR_BYTES; bytes <= largest_bytes && size_count < SIZES_MAX;
	     bytes = buffer_size_after(bytes))
		one_of_each_bytes += sizes[size_count++] = bytes;
	if (one_of_each_bytes == 0)
		fail("largest_bytes is less than a sector");
	blocks_per_size = howmany(parameter("data_bytes"), one_of_each_bytes);
	uma_clock_step(0);
	cpus = vcpus_create(cpu_count);
	block_cache_open(
	    size_count * blocks_per_size, largest_bytes, blocks_per_size * one_of_each_bytes);
	team_run(&(struct load){ .threads = (unsigned int)thread_count }, run_player, NULL);
	block_cache_report(ticks * busy_count);
}
