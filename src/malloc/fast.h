/*
 * fast.h: malloc's way onto the zones' fast path. It reads only the thread's table, so it is right
 * in either library, whichever one's heap is in use.
 */
#pragma once

#include "malloc/class.h"

/* An entry point whose fast path fits one line of the instruction cache, if it starts on one. */
#define FAST_ENTRY __attribute__((aligned(CACHE_LINE)))

/* Each call loads the thread's word again, so a fast path makes only one. */
UMA_ALWAYS_INLINE struct malloc_view *
malloc_view(void)
{
	return (struct malloc_view *)(void *)fixed_caches(SLOT_LOCAL * SLOT_BYTES);
}

UMA_ALWAYS_INLINE struct uma_cache *
view_cache(struct malloc_view *view, size_t offset)
{
	return (struct uma_cache *)(void *)((char *)view - SLOT_LOCAL * SLOT_BYTES + offset);
}

/* Puts back the item of a pop that is to be sampled. To a thief it is a push under way. */
UMA_ALWAYS_INLINE void
undo_pop(struct uma_cache *cache, void **item)
{
	atomic_signal_fence(memory_order_seq_cst); /* Or the pop keeps the count in a register. */
	cache->allocs--;
	__atomic_store_n(&cache->top, (uintptr_t)(item + 1), __ATOMIC_RELEASE);
}

/* One table load and a pop; no stack frame. The count turns negative when a sample is due. */
UMA_ALWAYS_INLINE bool
malloc_fast(size_t size, void **block)
{
	struct malloc_view *view = malloc_view();
	size_t offset;
	void **item;

	if (likely(size <= CLASS_TABLE_BYTES))
		offset = view->offsets[((unsigned)size + MALLOC_ALIGN - 1) / MALLOC_ALIGN];
	else if (likely(size <= view->zone_max))
		offset = class_offset(class_of_medium(size));
	else
		return false;
	struct uma_cache *cache = view_cache(view, offset);

	if (unlikely(!uma_cache_pop(cache, 1, &item)))
		return false;
	if (unlikely((int64_t)cache->allocs < 0)) {
		undo_pop(cache, item);
		return false;
	}
	*block = *item;
	return true;
}

/* `align` is a power of two. */
UMA_ALWAYS_INLINE bool
aligned_fast(size_t align, size_t size, void **block)
{
	return likely(align <= GRANULE_BYTES && size - 1 < MALLOC_ZONE_MAX) &&
	    malloc_fast(round_up(size, align), block);
}

static inline bool
is_posix_alignment(size_t align)
{
	return is_power_of_two(align) && align >= sizeof(void *);
}

/* False for an address outside the tag map, NULL among them. Inside, 0 means no class. */
UMA_ALWAYS_INLINE bool
view_tag(const struct malloc_view *view, const void *block, size_t *offset)
{
	const struct tag_map *map = &view->map;
	size_t granule = ((uintptr_t)block >> GRANULE_SHIFT) - map->first_granule;

	if (unlikely(granule >= map->granules))
		return false;
	*offset = __atomic_load_n(&map->tags[granule], __ATOMIC_RELAXED);
	return true;
}

/*
 * One tag load and a push. An untagged block meets the cache that never opens. A block that is on
 * top already is left for the slow path to report; below an empty stack lies no block's address.
 */
UMA_ALWAYS_INLINE bool
free_fast(void *block)
{
	struct malloc_view *view = malloc_view();
	size_t offset;

	if (unlikely(!view_tag(view, block, &offset)))
		return false;
	struct uma_cache *cache = view_cache(view, offset);
	void **top = (void **)__atomic_load_n(&cache->top, __ATOMIC_RELAXED);

	if (unlikely((uintptr_t)top >= __atomic_load_n(&cache->ceil, __ATOMIC_RELAXED)) ||
	    unlikely(top[-1] == block))
		return false;
	uma_cache_put(cache, (uintptr_t)top, block);
	return true;
}

/* 0 if the slow path must say. */
UMA_ALWAYS_INLINE size_t
usable_size_fast(const void *block)
{
	const struct malloc_view *view = malloc_view();
	size_t offset;

	if (unlikely(!view_tag(view, block, &offset) || offset == 0))
		return 0;
	return view->sizes[offset / SLOT_BYTES - CLASS_FIRST_SLOT];
}

/* Whether a block of `old` usable bytes suits `size` as it is: it wastes what a class may. */
UMA_ALWAYS_INLINE bool
class_suits(size_t old, size_t size)
{
	return size - 1 < old && old - size < old / 9 + MALLOC_ALIGN;
}

/* Where the four moves of 16 bytes lie that cover a small block, with no branch on its size. */
#define SMALL_BLOCK_FOREACH(at, bytes)                                                  \
	_Pragma("GCC unroll 4") for (size_t step = 0, (at); step < SMALL_BLOCK_BYTES && \
	    ((at) = min_size(step, round_down(excess(bytes, 1), MALLOC_ALIGN)), true);  \
	    step += MALLOC_ALIGN)
/* Up to here a call into libc costs more than the work. */
#define SMALL_BLOCK_BYTES 64

UMA_ALWAYS_INLINE bool
calloc_fast(size_t count, size_t size, void **block)
{
	if (unlikely(ckd_mul(&size, count, size) || size > ZEROED_IN_POOL_BYTES ||
		!malloc_fast(size, block)))
		return false;
	if (size > SMALL_BLOCK_BYTES)
		*block = memset(*block, 0, size);
	else
		SMALL_BLOCK_FOREACH (at, size)
			__builtin_memset((char *)*block + at, 0, MALLOC_ALIGN);
	return true;
}

/* Copies a block into another class, or returns NULL. Both fast paths say that nobody watches. */
UMA_ALWAYS_INLINE void *
copy_fast(const void *block, size_t size)
{
	const size_t kept = min_size(usable_size_fast(block), size);
	void *copy;

	if (kept == 0 || size >= GROW_IN_POOL_BYTES || !malloc_fast(size, &copy))
		return NULL;
	if (kept > SMALL_BLOCK_BYTES)
		return memcpy(copy, block, kept);
	SMALL_BLOCK_FOREACH (at, kept)
		__builtin_memcpy((char *)copy + at, (const char *)block + at, MALLOC_ALIGN);
	return copy;
}

/* A new block, or one that can stay. */
UMA_ALWAYS_INLINE bool
realloc_fast(void **block, size_t size)
{
	return *block == NULL ? malloc_fast(size, block)
			      : class_suits(usable_size_fast(*block), size);
}
