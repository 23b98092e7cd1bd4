/*
 * source_malloc.h: items from malloc.
 *
 * The workloads that are built once for each source of items include SOURCE, a header with these
 * functions. A source other than malloc serves only the size that it was opened for.
 */
#ifndef BENCH_SOURCE_H
#define BENCH_SOURCE_H

#include <stdlib.h>

#include "worker.h"

typedef void *source_t;

ALWAYS_INLINE source_t
source_open(const struct load *load)
{
	(void)load;
	return NULL;
}

/* Each thread calls this before its first item. */
ALWAYS_INLINE void
source_attach(void)
{
}

ALWAYS_INLINE void *
source_get(source_t source, size_t size)
{
	(void)source;
	return malloc(size);
}

ALWAYS_INLINE void
source_put(source_t source, void *item)
{
	(void)source;
	free(item);
}

ALWAYS_INLINE bool
source_get_batch(source_t source, void **items, size_t count, size_t size)
{
	for (size_t i = 0; i < count; i++)
		items[i] = source_get(source, size);
	return true;
}

ALWAYS_INLINE void
source_put_batch(source_t source, void **items, size_t count)
{
	for (size_t i = 0; i < count; i++)
		source_put(source, items[i]);
}

#endif
