/*
 * divert.h: malloc/block.h as the public calls use it, by way of debugging, recording and
 * profiling where those are on. `type` is the slot of a malloc type, or SLOT_NONE.
 */
#pragma once

#include "cache/cache.h"
#include "malloc/block.h"
#include "observe/debug/backtrace.h"

/* Also true until the settings are known. */
extern HIDDEN _Atomic bool heap_is_diverted;

/* Call it with no lock, after any setting has changed. */
void divert_note_settings(void);

void *heap_alloc_diverted(struct block_request *request);
void heap_free_diverted(void *block, unsigned type);
size_t heap_size_diverted(const void *block);
void *heap_resize_diverted(void *block, struct block_request *request);

/* Backtraces start above the function that has the request, so this and heap_resize() are part of
 * it. */
static ALWAYS_INLINE void *
heap_alloc(struct block_request *request)
{
	if (likely(!peek(&heap_is_diverted)))
		return block_alloc(request);
	request->caller = BACKTRACE_ORIGIN;
	return heap_alloc_diverted(request);
}

static inline void
heap_free(void *block, unsigned type)
{
	if (unlikely(peek(&heap_is_diverted)))
		heap_free_diverted(block, type);
	else
		block_free(block);
}

/* A move's new place. Sampled blocks never move, so sampling this one would count too many. */
static ALWAYS_INLINE void *
heap_alloc_moved(struct block_request *request)
{
	return malloc_view()->zone_max != 0 ? block_alloc(request) : heap_alloc(request);
}

/* Straight to its slab, unless observers have closed the fast path to see it go. */
static inline void
heap_free_direct(void *block)
{
	struct uma_zone *zone = block_class(block);

	if (zone == NULL || (peek(&heap_is_diverted) && usable_size_fast(block) == 0) ||
	    cache_has_on_top(zone, block))
		heap_free(block, SLOT_NONE);
	else
		cache_free_direct(zone, block);
}

static inline size_t
heap_size(const void *block)
{
	return unlikely(peek(&heap_is_diverted)) ? heap_size_diverted(block) : block_size(block);
}

static ALWAYS_INLINE void *
heap_resize(void *block, struct block_request *request)
{
	if (likely(!peek(&heap_is_diverted)))
		return block_resize(block, request);
	request->caller = BACKTRACE_ORIGIN;
	return heap_resize_diverted(block, request);
}
