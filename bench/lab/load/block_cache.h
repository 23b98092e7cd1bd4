/*
 * block_cache.h: a cache of disk blocks in the manner of ZFS's ARC. It grows until memory runs
 * short, gives up a share of itself each time, and after a pause grows again.
 *
 * It has `memory_bytes`, and its buffers come from the `source`:
 *   arena   arena.h. Up to `zone_bytes` there are zones in front, `zone_steps` for each doubling.
 *   malloc  libuma's, under memory_limit.
 * A read that misses waits `disk_ns`.
 */
#ifndef BENCH_LAB_BLOCK_CACHE_H
#define BENCH_LAB_BLOCK_CACHE_H

#include <stddef.h>
#include <stdint.h>

#define SECTOR_BYTES 512

struct buffer {
	void *data; /* NULL if the allocation failed, and with it the request. */
	size_t bytes;
};

/*
 * After machine_open(). Blocks are numbered from 0. The cache starts full, as after a long run,
 * with the first of them.
 */
void block_cache_open(size_t blocks, size_t (*bytes_of)(size_t block));
/* Sizes in whole sectors, `steps` for each doubling: each one's successor, from 0. */
size_t size_after(size_t bytes, size_t steps);

/* These are thread-safe. */
void block_read(size_t block);
void block_write(size_t block);
/* A copy of the block on its way to the disk. */
struct buffer block_copy(size_t block);
void buffer_free(struct buffer buffer);

/* Between runs: adds a point to each series, and to the means. */
void block_cache_sample(size_t requests);
/* Reports the cache's figures and the machine's, for so many requests. */
void block_cache_report(size_t requests);

#endif
