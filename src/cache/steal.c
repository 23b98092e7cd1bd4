/*
 * steal.c: taking items out of caches, whatever their owners are doing.
 *
 * A thief closes a cache, has membarrier fence its owner, and then copies the slots below `top`.
 * The owner's pop has either shown in `top` by then or will see the closed floor. The active bucket
 * stays, since the owner may be in the middle of a push. Only the owner reopens, so a cache that is
 * still closed at the next sweep has not been used since. test/model has the model.
 */
#include "cache/steal.h"

#define STOLEN_AT_ONCE 126

static _Atomic uint64_t fences_begun, fences_done;

static void
close_locked(struct cache *cache)
{
	ASSERT(lock_is_held(LOCK_VCPU));
	stack_zero_ceilings(cache);
	SET_FAST(cache, floor, CLOSED_FLOOR);
	/* An update, not a load: any fence with a higher number then comes after those stores. */
	SET_FAST(cache, floor, CLOSED_FLOOR + (intptr_t)atomic_fetch_add(&fences_begun, 0));
}

/* Returns its number: caches that closed below it may be robbed. 0 if there is no membarrier. */
static uint64_t
fence(void)
{
	uint64_t number = atomic_fetch_add(&fences_begun, 1) + 1;

	if (!os_membarrier())
		return 0;
	atomic_store(&fences_done, number);
	return number;
}

static bool
is_behind_fence(const struct cache *cache, uint64_t fence_number)
{
	intptr_t closed_at = FAST(cache, floor) - CLOSED_FLOOR;

	return closed_at >= 0 && (uint64_t)closed_at < fence_number;
}

static bool
is_out_of_use(const struct uma_vcpu *vcpu)
{
	return !vcpu->bound || vcpu == thread_bound();
}

static size_t
items_left_locked(const struct cache *cache)
{
	ASSERT(lock_is_held(LOCK_VCPU));
	if (cache->active == NULL)
		return 0;
	/* Pairs with the release in a push. */
	uintptr_t top = __atomic_load_n(&cache->fast.top, __ATOMIC_ACQUIRE);

	return excess(stack_height(cache->active, top), cache->active->taken);
}

/* Copies up to `most` items, if the cache has stayed closed since before the fence. */
static size_t
steal(struct uma_vcpu *vcpu, unsigned slot, uint64_t fence_number, void **items, size_t most)
{
	struct cache *cache = cache_of(vcpu, slot);
	size_t count = 0;

	LOCK_SCOPE(&vcpu->lock, LOCK_VCPU);
	if (is_behind_fence(cache, fence_number))
		count = min_size(items_left_locked(cache), most);
	if (count != 0) {
		memcpy(items, cache->active->items + cache->active->taken, count * sizeof(void *));
		cache->active->taken += (uint32_t)count;
	}
	return count;
}

/* Retired items must still wait for readers, so they move to a bucket of the thief's. */
static void
steal_all(struct uma_zone *zone, struct uma_vcpu *vcpu, unsigned slot, uint64_t fence_number)
{
	void *items[STOLEN_AT_ONCE];
	struct bucket *bucket;

	for (size_t count = STOLEN_AT_ONCE; count == STOLEN_AT_ONCE;) {
		if (slot == zone->slot || zone->smr == NULL) {
			count = steal(vcpu, slot, fence_number, items, STOLEN_AT_ONCE);
			if (slot != zone->slot)
				tally(&zone->xdomain, count);
			zone_release(zone, items, count);
		} else if ((bucket = bucket_alloc(zone, STOLEN_AT_ONCE, 0)) != NULL) {
			count = steal(vcpu, slot, fence_number, bucket->items, STOLEN_AT_ONCE);
			bucket->count = (uint16_t)count;
			bucket_put_side(zone, bucket, 0);
		} else {
			return;
		}
	}
}

static void
rob(struct sweep *sweep, struct uma_zone *zone, struct uma_vcpu *vcpu, unsigned slot)
{
	if (!vcpu_uses(vcpu, slot))
		return;
	bool retired = slot != zone->slot && zone->smr != NULL;
	struct loot loot = {};

	TRANSIT_SCOPE(zone);
	lock_acquire(&vcpu->lock, LOCK_VCPU);
	if (is_out_of_use(vcpu))
		loot = take_buckets_locked(vcpu, slot);
	else
		loot.spare = stack_take_spare(cache_of(vcpu, slot));
	bool items_left = items_left_locked(cache_of(vcpu, slot)) != 0;
	/* The sweep's fence may be older than this closing. */
	bool needs_fence = items_left && !stack_is_open(cache_of(vcpu, slot)) &&
	    !is_behind_fence(cache_of(vcpu, slot), sweep->fence);

	lock_release(&vcpu->lock);
	bucket_drain(zone, loot.spare, 0);
	if (slot != zone->slot && !retired && loot.active != NULL)
		tally(&zone->xdomain, loot.active->count);
	if (retired)
		bucket_put_side(zone, loot.active, 0);
	else
		bucket_drain(zone, loot.active, 0);
	if (needs_fence)
		sweep->fence = fence();
	if (items_left)
		steal_all(zone, vcpu, slot, sweep->fence);
}

static void
close_for_purge(struct sweep *sweep, struct uma_zone *zone, struct uma_vcpu *vcpu, unsigned slot)
{
	(void)zone;
	LOCK_SCOPE(&vcpu->lock, LOCK_VCPU);
	struct cache *cache = cache_of(vcpu, slot);

	/* Even one that is out of use, since a thread may bind to it before it is robbed. */
	if (vcpu_uses(vcpu, slot)) {
		if (stack_is_open(cache) || FAST(cache, floor) == EMPTIED_FLOOR)
			close_locked(cache);
		sweep->unfenced |= !is_out_of_use(vcpu) && cache->active != NULL &&
		    !is_behind_fence(cache, sweep->fence);
	}
}

void
caches_purge(struct sweep *sweep)
{
	sweep->thorough = true;
	sweep->fence = atomic_load(&fences_done);
	visit_caches(sweep, close_for_purge);
	/* Before looking at any `top`: one that seems empty may have a push on its way. */
	if (sweep->unfenced)
		sweep->fence = fence();
	visit_caches(sweep, rob);
}

static void
rob_or_close(struct sweep *sweep, struct uma_zone *zone, struct uma_vcpu *vcpu, unsigned slot)
{
	struct cache *cache = cache_of(vcpu, slot);

	lock_acquire(&vcpu->lock, LOCK_VCPU);
	bool was_open = stack_is_open(cache);
	/* Loaded first, so that the `top` seen below is no older than that fence. */
	bool fenced = is_behind_fence(cache, atomic_load(&fences_done));
	bool has_loot = is_out_of_use(vcpu) || cache->spare != NULL ||
	    (os_has_membarrier() && items_left_locked(cache) != 0);

	if (was_open)
		close_locked(cache);
	else if (!has_loot && fenced)
		SET_FAST(cache, floor, EMPTIED_FLOOR);
	lock_release(&vcpu->lock);
	sweep->active |= was_open || has_loot;
	if (!was_open && has_loot)
		rob(sweep, zone, vcpu, slot);
}

void
caches_purge_idle(struct sweep *sweep)
{
	visit_caches(sweep, rob_or_close);
}

static void
weigh(struct sweep *sweep, struct uma_zone *zone, struct uma_vcpu *vcpu, unsigned slot)
{
	LOCK_SCOPE(&vcpu->lock, LOCK_VCPU);
	const struct cache *cache = cache_of(vcpu, slot);
	size_t items = vcpu == thread_bound() && stack_is_open(cache) ? cache->active->capacity
								      : items_left_locked(cache);

	sweep->bytes += (items + (cache->spare != NULL ? cache->spare->count : 0)) * zone->size;
}

void
caches_weigh(struct sweep *sweep)
{
	visit_caches(sweep, weigh);
}
