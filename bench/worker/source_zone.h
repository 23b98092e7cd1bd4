/*
 * source_zone.h: items from a zone. See source_malloc.h.
 */
#ifndef BENCH_SOURCE_H
#define BENCH_SOURCE_H

#include <uma/uma.h>

#include "worker.h"

typedef uma_zone_t source_t;

ALWAYS_INLINE source_t
source_open(const struct load *load)
{
	uma_zone_t zone = uma_zcreate("bench", load->size, NULL, NULL, NULL, NULL,
	    load->spread ? UMA_ALIGN_CACHE : UMA_ALIGN_PTR,
	    load->spread ? UMA_ZONE_CACHESPREAD : 0);

	if (load->zone_limit != 0)
		uma_zone_set_max(zone, load->zone_limit);
	return zone;
}

ALWAYS_INLINE void
source_attach(void)
{
}

ALWAYS_INLINE void *
source_get(source_t zone, size_t size)
{
	(void)size;
	return uma_zalloc(zone, M_NOWAIT);
}

ALWAYS_INLINE void
source_put(source_t zone, void *item)
{
	uma_zfree(zone, item);
}

ALWAYS_INLINE bool
source_get_batch(source_t zone, void **items, size_t count, size_t size)
{
	(void)size;
	return uma_zalloc_batch(zone, items, count, M_NOWAIT) == count;
}

ALWAYS_INLINE void
source_put_batch(source_t zone, void **items, size_t count)
{
	uma_zfree_batch(zone, items, count);
}

#endif
