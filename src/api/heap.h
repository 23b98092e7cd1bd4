/*
 * heap.h: malloc/block.h as the public calls use it, by way of debugging and recording where those
 * are on. `type` is the slot of a malloc type, or SLOT_NONE.
 */
#ifndef UMA_API_HEAP_H
#define UMA_API_HEAP_H

#include "malloc/block.h"

/* Also true until the settings are known. */
extern HIDDEN _Atomic bool heap_is_diverted;

void *heap_alloc_diverted(size_t size, size_t align, int flags, unsigned type);
void heap_free_diverted(void *block, unsigned type);
size_t heap_size_diverted(const void *block);
void *heap_resize_diverted(void *block, size_t size, int flags, unsigned type);

static inline void *
heap_alloc(size_t size, size_t align, int flags, unsigned type)
{
	return unlikely(peek(&heap_is_diverted)) ? heap_alloc_diverted(size, align, flags, type)
						 : block_alloc(size, align, flags);
}

static inline void
heap_free(void *block, unsigned type)
{
	if (unlikely(peek(&heap_is_diverted)))
		heap_free_diverted(block, type);
	else
		block_free(block);
}

static inline size_t
heap_size(const void *block)
{
	return unlikely(peek(&heap_is_diverted)) ? heap_size_diverted(block) : block_size(block);
}

static inline void *
heap_resize(void *block, size_t size, int flags, unsigned type)
{
	return unlikely(peek(&heap_is_diverted)) ? heap_resize_diverted(block, size, flags, type)
						 : block_resize(block, size, flags);
}

#endif
