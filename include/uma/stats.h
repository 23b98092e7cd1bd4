/*
 * stats.h: every counter, as one snapshot. Counts are exact while no thread is in the allocator.
 *
 * Records grow only at their ends, and those of locks, domains and large blocks never do. A
 * program gets them in the sizes that it was built with.
 */
#ifndef UMA_STATS_H
#define UMA_STATS_H

#include <stdio.h>
#include <uma/uma.h>

#define UMA_NAME_SIZE 64
#define UMA_MAX_DOMAINS 16
#define UMA_LARGE_ROWS 16

/* Flags that the allocator sets itself, as they show in `flags`. */
#define UMA_ZFLAG_CTORDTOR 0x1000000
#define UMA_ZFLAG_LIMIT 0x2000000
#define UMA_ZFLAG_CACHE 0x4000000
#define UMA_ZFLAG_BUCKET 0x10000000

UMA_BEGIN_API

struct uma_lock_stats {
	uint64_t acquisitions, contentions;
};

/* One NUMA domain of a zone, under FreeBSD's names. */
struct uma_domain_stats {
	uint64_t nitems, buckets;                      /* The bucket cache. */
	uint64_t imax, imin, bimin, wss, limin, timin; /* Its working set. */
	uint64_t pages, free_items, free_slabs;        /* The keg. */
};

/* One virtual CPU's cache for one zone. */
struct uma_cache_stats {
	uint32_t cpu; /* As from uma_vcpu_id(). */
	uint32_t alloc_items, alloc_capacity;
	uint32_t free_items, free_capacity;
	uint32_t cross_items; /* Of other domains, or retired in an SMR zone. */
	uint64_t allocs, frees;
};

struct uma_zone_stats {
	char name[UMA_NAME_SIZE];
	uint32_t id;     /* No two live zones share one. */
	uint32_t keg_id; /* The id of its keg's primary zone; 0 in a cache zone. */
	uint32_t flags;
	uint64_t size;

	/* The columns of vmstat -z. `free` has the keg's free items in its primary zone only. */
	uint64_t limit, used, free, requests, fails, sleeps, xdomain;
	uint64_t frees;
	uint64_t cpu_items, bucket_items, keg_items; /* The parts of `free`. */

	uint32_t bucket_size, bucket_size_min, bucket_size_max;
	uint64_t bucket_max; /* From uma_zone_set_maxcache(); UINT64_MAX without. */
	uint64_t limit_items, sleepers;
	struct uma_lock_stats zone_lock, keg_lock; /* Each is the sum of its shards. */

	/* The keg; all zero in a cache zone. */
	char keg_name[UMA_NAME_SIZE];
	uint64_t rsize, ppera, ipers, align, reserve, pages;

	uint32_t domain_count;
	struct uma_domain_stats domains[UMA_MAX_DOMAINS];

	/* In a snapshot: its part of `caches`. */
	size_t first_cache, cache_count;
};

/* A type of <uma/kmalloc.h>. Bytes are those of the blocks, not of the requests. */
struct uma_type_stats {
	char name[UMA_NAME_SIZE];
	uint64_t in_use, bytes, requests;
	uint64_t classes[2]; /* Bit n is set if it has used blocks of uma_class_size(n). */
};

/* Blocks of whole pages, which are in no zone, and are too large for the row before. */
struct uma_large_stats {
	uint64_t up_to; /* Bytes in a block. UINT64_MAX in the last row. */
	uint64_t used, bytes;
	uint64_t requests; /* A realloc that changes the size is one. */
};

struct uma_heap_stats {
	/* Where the memory is. The first six add up to `resident_bytes`. */
	uint64_t in_use_bytes;
	uint64_t cpu_cache_bytes;
	uint64_t bucket_cache_bytes;
	uint64_t slab_free_bytes;
	uint64_t pool_free_bytes;
	uint64_t metadata_bytes; /* Records, and buckets themselves. */
	uint64_t resident_bytes; /* An upper bound: pages count once handed out, touched or not. */
	uint64_t large_bytes;    /* The part of `in_use_bytes` that is not in slabs. */
	uint64_t peak_resident_bytes, mapped_bytes, released_bytes;
	uint64_t memory_limit, page_size;

	uint32_t vcpus, threads, domains; /* Virtual CPUs in use, and those that threads own. */
	uint32_t pressure;                /* enum uma_pressure */
	uint64_t lowmem_events, cpu_purges, worker_runs, ticks;
	uint64_t mmaps, munmaps, madvises, membarriers;
	struct uma_lock_stats pool_lock, meta_lock; /* Each is the sum of its shards. */
	struct uma_lock_stats busiest_shard_lock;   /* Of those two, of zones and of kegs. */
	struct uma_lock_stats ledger_lock;
	struct uma_large_stats large[UMA_LARGE_ROWS];

	/* The kernel's count of the whole process. It takes a file, so these calls leave it 0. */
	uint64_t kernel_anon_bytes, kernel_file_bytes, kernel_shared_bytes, kernel_swap_bytes;
};

struct uma_snapshot {
	struct uma_heap_stats heap;
	size_t zone_count, cache_count, type_count;
	struct uma_zone_stats *zones;
	struct uma_cache_stats *caches;
	struct uma_type_stats *types;
};

/* Takes its memory from the kernel, so that it changes no count. NULL if there is none. */
struct uma_snapshot *uma_snapshot_take(void);
void uma_snapshot_free(struct uma_snapshot *snapshot);

enum uma_print {
	UMA_PRINT_ZONES = 1,   /* The table of vmstat -z. */
	UMA_PRINT_TYPES = 2,   /* The table of vmstat -m. */
	UMA_PRINT_KEGS = 4,    /* umastat's view: kegs, buckets and working sets. */
	UMA_PRINT_SUMMARY = 8, /* Where the resident memory is. */
};

/* Prints a sum of enum uma_print, as uma stat does. Returns 0, or -1 with errno set. */
int uma_snapshot_print(const struct uma_snapshot *snapshot, FILE *stream, unsigned int parts);

/* Parts of a snapshot, without allocating. */
void uma_get_zone_stats(uma_zone_t zone, struct uma_zone_stats *stats);
void uma_get_heap_stats(struct uma_heap_stats *stats);

/* The size of malloc's class number `index`, or 0 past the last. */
size_t uma_class_size(size_t index);

/*
 * The calls above become these, which know how large the program's records are. A field that the
 * library lacks reads as 0. Sizes are multiples of 8, up to 2 KiB for the heap's.
 */
struct uma_snapshot *uma_snapshot_take_sized(
    size_t heap_size, size_t zone_size, size_t cache_size, size_t type_size);
int uma_snapshot_print_sized(const struct uma_snapshot *snapshot, FILE *stream, unsigned int parts,
    size_t heap_size, size_t zone_size, size_t cache_size, size_t type_size);
void uma_get_zone_stats_sized(uma_zone_t zone, struct uma_zone_stats *stats, size_t size);
void uma_get_heap_stats_sized(struct uma_heap_stats *stats, size_t size);

#define UMA_STATS_SIZES                                               \
	sizeof(struct uma_heap_stats), sizeof(struct uma_zone_stats), \
	    sizeof(struct uma_cache_stats), sizeof(struct uma_type_stats)
#define uma_snapshot_take() uma_snapshot_take_sized(UMA_STATS_SIZES)
#define uma_snapshot_print(...) uma_snapshot_print_sized(__VA_ARGS__, UMA_STATS_SIZES)
#define uma_get_zone_stats(...) uma_get_zone_stats_sized(__VA_ARGS__, sizeof(struct uma_zone_stats))
#define uma_get_heap_stats(...) uma_get_heap_stats_sized(__VA_ARGS__, sizeof(struct uma_heap_stats))

UMA_END_API

#endif
