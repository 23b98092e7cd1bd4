/*
 * stack.h: one virtual CPU's cache for one zone, and the steps that its slow paths are made of.
 *
 * The active bucket backs the fast path; the spare is FreeBSD's free bucket. The steps need the
 * virtual CPU's lock, and no other thread may be on this cache's fast path; steal.c has the rest.
 */
#pragma once

#include <string.h>

#include "vcpu/vcpu.h"
#include "zone/zone.h"

/* A closed cache's floor is this plus the number of fences begun before it closed. */
#define CLOSED_FLOOR ((intptr_t)1 << 62)

/*
 * The floor of an open cache that takes frees but hands nothing out. What a CPU frees before it has
 * ever allocated came from another, which is likely to be writing the rest of those cache lines.
 */
#define PUSH_ONLY_FLOOR (CLOSED_FLOOR - 1)

/* The floor of one that only wants to hear of its next allocation. */
#define ONEWAY_FLOOR (CLOSED_FLOOR - 2)

/* The floor of a cache that an idle sweep has emptied, so that later ones pass it by. */
#define EMPTIED_FLOOR INTPTR_MAX

struct cache {
	struct uma_cache fast;
	struct bucket *active, *spare;
	uintptr_t origin; /* Where `top` would be if there had been as many pushes as pops. */
};

static_assert(sizeof(struct cache) == SLOT_BYTES, "a cache fills its slot");

#define FAST(cache, field) __atomic_load_n(&(cache)->fast.field, __ATOMIC_RELAXED)
#define SET_FAST(cache, field, value) \
	__atomic_store_n(&(cache)->fast.field, value, __ATOMIC_RELAXED)

/* memcpy()'s wide moves would straddle cache lines here, and stall the next batch's loads. */
static inline void
stack_copy(void **to, void *const *from, size_t count)
{
	size_t i = 0;

	for (; i + 8 <= count; i += 8) {
		__builtin_memcpy(to + i, from + i, 8 * sizeof(void *));
		atomic_signal_fence(
		    memory_order_seq_cst); /* Or the loop becomes that call again. */
	}
	for (; i < count; i++)
		((void *volatile *)to)[i] = from[i];
}

/* uma_cache_push() for as many of `count` items as fit. It is for the owner, and needs no lock. */
static inline size_t
stack_push_many(struct uma_cache *cache, const uintptr_t *ceil, void *const *items, size_t count)
{
	uintptr_t top = __atomic_load_n(&cache->top, __ATOMIC_RELAXED);

	count =
	    min_size(count, excess(__atomic_load_n(ceil, __ATOMIC_RELAXED), top) / sizeof(void *));
	if (unlikely(count == 0))
		return 0;
	stack_copy((void **)top, items, count);
	__atomic_store_n(&cache->top, top + count * sizeof(void *), __ATOMIC_RELEASE);
	return count;
}

static inline bool
stack_is_open(const struct cache *cache)
{
	return FAST(cache, floor) != 0 && FAST(cache, floor) < CLOSED_FLOOR;
}

static inline bool
stack_is_push_only(const struct cache *cache)
{
	return FAST(cache, floor) == PUSH_ONLY_FLOOR;
}

/* The slots below `top`, stolen or not. A pop that is about to fail may have gone below 0. */
static inline size_t
stack_height(const struct bucket *active, uintptr_t top)
{
	return excess(top, (uintptr_t)active + offsetof(struct bucket, items)) / sizeof(void *);
}

/*
 * The sampler shifts the count of a malloc class, so that it turns negative at the next sample. No
 * class has a limit, so `limited_ceil` keeps the shift, with the sign bit that no ceiling has.
 */
static inline bool
stack_is_shifted(const struct cache *cache)
{
	return (intptr_t)FAST(cache, limited_ceil) < 0;
}

static inline uint64_t
stack_allocs(const struct cache *cache)
{
	return (cache->fast.allocs + (stack_is_shifted(cache) ? FAST(cache, limited_ceil) : 0)) &
	    INT64_MAX;
}

static inline void
stack_zero_ceilings(struct cache *cache)
{
	SET_FAST(cache, ceil, 0);
	if (!stack_is_shifted(cache))
		SET_FAST(cache, limited_ceil, 0);
}

/* Frees need no counter of their own, which saves the fast path a store. */
static inline uint64_t
stack_frees(const struct cache *cache)
{
	return stack_allocs(cache) +
	    (uint64_t)((intptr_t)(cache->fast.top - cache->origin) / (intptr_t)sizeof(void *));
}

/* How many more it has allocated than freed, or 0. */
static inline size_t
stack_held(const struct cache *cache)
{
	intptr_t bytes = (intptr_t)(cache->origin - cache->fast.top);

	return bytes > 0 ? (size_t)bytes / sizeof(void *) : 0;
}

static inline void
stack_move_top(struct cache *cache, uintptr_t top)
{
	cache->origin += top - FAST(cache, top);
	SET_FAST(cache, top, top);
}

/* Closes the gap that thieves left, and returns how many items the active bucket has. */
static inline size_t
stack_settle(struct cache *cache)
{
	ASSERT(lock_is_held(LOCK_VCPU));
	struct bucket *active = cache->active;

	if (active == NULL)
		return 0;
	size_t count = excess(stack_height(active, FAST(cache, top)), active->taken);

	if (unlikely(active->taken != 0)) {
		memmove(active->items, active->items + active->taken, count * sizeof(void *));
		active->taken = 0;
	}
	stack_move_top(cache, (uintptr_t)(active->items + count));
	active->count = (uint16_t)count;
	return count;
}

/* For assertions. */
static inline bool
stack_is_settled(const struct cache *cache)
{
	const struct bucket *active = cache->active;

	return active == NULL ||
	    (active->taken == 0 && FAST(cache, top) == (uintptr_t)(active->items + active->count));
}

static inline void
stack_open(struct cache *cache, const struct uma_zone *zone)
{
	ASSERT(lock_is_held(LOCK_VCPU) && stack_is_settled(cache));
	uintptr_t ceil = (uintptr_t)(cache->active->items + cache->active->capacity);

	SET_FAST(cache, floor, (intptr_t)cache->active->items);
	if (zone_has(zone, ZONE_LIMIT))
		SET_FAST(cache, limited_ceil, ceil);
	else
		SET_FAST(cache, ceil, ceil);
}

/* Makes `bucket`, or NULL, the active one, unopened. Returns the old one. */
static inline struct bucket *
stack_replace(struct cache *cache, struct bucket *bucket)
{
	ASSERT(lock_is_held(LOCK_VCPU) && stack_is_settled(cache));
	struct bucket *old = cache->active;

	SET_FAST(cache, floor, 0);
	stack_zero_ceilings(cache);
	stack_move_top(cache, bucket != NULL ? (uintptr_t)(bucket->items + bucket->count) : 0);
	if (bucket != NULL)
		bucket->taken = 0;
	cache->active = bucket;
	return old;
}

/* Moves the spare's items into the active bucket. */
static inline void
stack_pour_spare(struct cache *cache)
{
	struct bucket *active = cache->active, *spare = cache->spare;

	ASSERT(stack_is_settled(cache) && active->count == 0 && spare->count <= active->capacity);
	memcpy(active->items, spare->items, spare->count * sizeof(void *));
	active->count = spare->count;
	spare->count = 0;
	stack_move_top(cache, (uintptr_t)(active->items + active->count));
}

static inline struct bucket *
stack_take_spare(struct cache *cache)
{
	ASSERT(lock_is_held(LOCK_VCPU));
	struct bucket *spare = cache->spare;

	cache->spare = NULL;
	return spare;
}
