/*
 * divert.h: malloc/block.h as the public calls use it, by way of debugging, recording and
 * profiling where those are on. `type` is the slot of a malloc type, or SLOT_NONE.
 */
#ifndef UMA_OBSERVE_DIVERT_H
#define UMA_OBSERVE_DIVERT_H

#include "malloc/block.h"

/* Also true until the settings are known. */
extern HIDDEN _Atomic bool heap_is_diverted;

/* Call it with no lock, after any setting has changed. */
void divert_note_settings(void);

void *heap_alloc_diverted(struct block_request *request);
void heap_free_diverted(void *block, unsigned type);
size_t heap_size_diverted(const void *block);
void *heap_resize_diverted(void *block, struct block_request *request);

static inline void *
heap_alloc(struct block_request *request)
{
	return unlikely(peek(&heap_is_diverted)) ? heap_alloc_diverted(request)
						 : block_alloc(request);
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
heap_resize(void *block, struct block_request *request)
{
	return unlikely(peek(&heap_is_diverted)) ? heap_resize_diverted(block, request)
						 : block_resize(block, request);
}

#endif
