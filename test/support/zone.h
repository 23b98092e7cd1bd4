/*
 * zone.h: what the tests of zones share.
 */
#ifndef SUPPORT_ZONE_H
#define SUPPORT_ZONE_H

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "block.h"
#include "policy.h"
#include "thread.h"

#define PAGE 4096
/* With full imports, so that counts come in whole buckets. policy/kernel_test.c has the rest. */
#define FREEBSD "policy=freebsd,fill_buckets=on,cpus=2"
#define DEFAULTS "cpus=2"

static inline uma_zone_t
flagged_zone(size_t size, uint32_t flags)
{
	return uma_zcreate("test", size, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, flags);
}

static inline struct uma_zone_stats
stats_of(uma_zone_t zone)
{
	struct uma_zone_stats stats;

	uma_get_zone_stats(zone, &stats);
	return stats;
}

/* Allocates `count` items and then frees them. */
static inline void
burst(uma_zone_t zone, size_t count)
{
	void **items = calloc(count, sizeof(*items));

	assert_non_null(items);
	allocate_each(zone, items, count, M_WAITOK);
	free_each(zone, items, count);
	free(items);
}

/* Allocates until the zone refuses, but at most `most` items. */
static inline size_t
allocate_all(uma_zone_t zone, void **items, size_t most, int flags)
{
	size_t count = 0;

	while (count < most && (items[count] = uma_zalloc(zone, flags)) != NULL)
		count++;
	return count;
}

/* Marks an item as in a caller's hands, and fails if it already was. The zone starts it at 0. */
static inline void
claim(void *item)
{
	REQUIRE(item != NULL && (*(long *)item)++ == 0);
}

static inline void
unclaim(void *item)
{
	REQUIRE(--*(long *)item == 0);
}

/* The body of a thread. */
static inline void *
allocate_one(void *zone)
{
	return uma_zalloc(zone, M_WAITOK);
}

/* Work for a crowd: leaves a few items in the thread's cache. */
static inline void
cache_some(void *zone)
{
	burst(zone, 5);
}

/* A page source on mmap. */
static struct {
	unsigned allocs, frees;
	bool refuses, inaccessible;
	int domain;
} source;

static inline void *
source_alloc(uma_zone_t zone, vm_size_t size, int domain, uint8_t *pflag, int wait)
{
	REQUIRE(zone != NULL && wait & M_ZERO);
	source.allocs++;
	source.domain = domain;
	*pflag = UMA_SLAB_PRIV;
	if (source.refuses)
		return NULL;
	return mmap(NULL, size, source.inaccessible ? PROT_NONE : PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static inline void
source_free(void *slab, vm_size_t size, uint8_t pflag)
{
	REQUIRE(pflag == UMA_SLAB_PRIV && munmap(slab, size) == 0);
	source.frees++;
}

static inline uma_zone_t
with_source(uma_zone_t zone)
{
	uma_zone_set_allocf(zone, source_alloc);
	uma_zone_set_freef(zone, source_free);
	return zone;
}

#endif
