/*
 * block_cache.h: a cache of disk blocks in the manner of ZFS's ARC. It grows until the allocator
 * reports low memory, gives up a share of itself for each report, and after a pause grows again.
 *
 * The parameter `source` says where buffers come from: `malloc`, or `zones`, one for each size.
 * With `copy=0` a transfer writes a byte in each page of its buffer instead of moving data.
 */
#ifndef BENCH_LAB_BLOCK_CACHE_H
#define BENCH_LAB_BLOCK_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SECTOR_BYTES 512

struct buffer {
	void *data; /* NULL if the allocation failed, and with it the request. */
	size_t bytes;
};

struct block_cache_counts {
	uint64_t reads, hits, failures;
	size_t cached_bytes, peak_live_bytes; /* Live bytes include buffers outside the cache. */
};

/* Blocks are numbered from 0. The cache holds `most_bytes` at most. */
void block_cache_open(size_t blocks, size_t largest_bytes, size_t most_bytes);
/* The sizes that have zones: each one's successor, from 0. */
size_t buffer_size_after(size_t bytes);

/* The rest is thread-safe. A block always has the same size. */
void block_read(size_t block, size_t bytes);
/* Caches new contents, and writes them to the disk. */
void block_write_through(size_t block, size_t bytes);
/* Caches new contents, and returns a copy of them for block_flush(). */
struct buffer block_write(size_t block, size_t bytes);
/* Writes the copy to the disk and frees it. */
void block_flush(size_t block, struct buffer copy);
struct block_cache_counts block_cache_counts(void);
/* Reports the cache's figures and the heap's, for `requests` made in the stopwatch's time. */
void block_cache_report(size_t requests);

#endif
