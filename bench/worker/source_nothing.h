/*
 * source_nothing.h: one item over and over, with no call: the floor for inline zones. See
 * source_malloc.h.
 */
#ifndef BENCH_SOURCE_H
#define BENCH_SOURCE_H

#include "worker.h"

typedef void *source_t;

ALWAYS_INLINE source_t
source_open(const struct load *load)
{
	return scratch(1, load->size);
}

ALWAYS_INLINE void
source_attach(void)
{
}

/* The compiler may not know that every item is the same. */
ALWAYS_INLINE void *
source_get(source_t item, size_t size)
{
	(void)size;
	__asm__ volatile("" : "+r"(item));
	return item;
}

ALWAYS_INLINE void
source_put(source_t source, void *item)
{
	(void)source;
	keep((uintptr_t)item);
}

/* The array still holds the last batch, so only the first is filled in. */
ALWAYS_INLINE bool
source_get_batch(source_t source, void **items, size_t count, size_t size)
{
	if (items[0] == NULL)
		for (size_t i = 0; i < count; i++)
			items[i] = source_get(source, size);
	return true;
}

ALWAYS_INLINE void
source_put_batch(source_t source, void **items, size_t count)
{
	(void)count;
	source_put(source, items);
}

#endif
