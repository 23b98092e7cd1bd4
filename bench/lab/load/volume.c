/*
 * volume.c: `threads` make `requests` random reads and writes, half of each, through a block cache
 * of `cache_bytes`. A block has from one sector to `largest_bytes`, each count of sectors being
 * equally likely, and the volume is four times as large as the cache.
 */
#include <sys/param.h>

#include "block_cache.h"
#include "load.h"

#define VOLUME_CACHES 4

static size_t most_sectors, block_count, thread_requests;

static void
run_client(struct member *member)
{
	stopwatch_start();
	for (size_t i = 0; i < thread_requests; i++) {
		uint64_t bits = random_next(&member->random);
		size_t block = pick_below(bits, block_count);
		size_t bytes = (block % most_sectors + 1) * SECTOR_BYTES;

		if (bits % 2 == 0)
			block_read(block, bytes);
		else
			block_write_through(block, bytes);
	}
	stopwatch_stop();
}

LOAD("volume")
{
	const struct load team = { .threads = (unsigned int)parameter("threads") };
	size_t largest_bytes = parameter("largest_bytes"), cache_bytes = parameter("cache_bytes");

	most_sectors = largest_bytes / SECTOR_BYTES;
	block_count =
	    roundup(howmany(VOLUME_CACHES * cache_bytes, largest_bytes / 2), most_sectors);
	thread_requests = howmany(parameter("requests"), team.threads);
	block_cache_open(block_count, largest_bytes, cache_bytes);
	team_run(&team, run_client, NULL);
	block_cache_report(thread_requests * team.threads);
}
