/*
 * free.c: what a free does when the fast path has no room: swap buckets, trade a full one for an
 * empty one, empty one that it has, or at last release a single item.
 */
#include "cache/cache.h"

/* Opens the cache if either bucket has room. Adds what a swap made room for to `*bytes`. */
static bool
expose_room_locked(const struct uma_zone *zone, struct cache *cache, size_t *bytes)
{
	size_t count = stack_settle(cache);
	bool push_only = stack_is_push_only(cache) ||
	    (cache->active == NULL && zone->size < CACHE_LINE && zone->policy.avoid_false_sharing &&
		zone->keg != NULL);

	if (cache->active == NULL || count == cache->active->capacity) {
		if (cache->spare == NULL || cache->spare->count == cache->spare->capacity)
			return false;
		cache->spare = stack_replace(cache, cache->spare);
		*bytes += (size_t)(cache->active->capacity - cache->active->count) * zone->size;
	}
	stack_open(cache, zone);
	if (unlikely(push_only) && zone->smr == NULL && !zone_has(zone, ZONE_BUCKET))
		SET_FAST(cache, floor, PUSH_ONLY_FLOOR);
	return true;
}

/*
 * With no empty bucket to be had, makes room in a full one: all of the spare, or else the older
 * part of the active bucket. The rest stays, since this CPU may be about to allocate.
 */
static struct bucket *
reuse_bucket(struct uma_zone *zone, struct uma_vcpu *vcpu, struct bucket *full)
{
	size_t percent = 100;

	if (full == NULL && vcpu == vcpu_current()) {
		struct cache *cache = cache_of(vcpu, zone->slot);

		lock_acquire(&vcpu->lock, LOCK_VCPU);
		stack_settle(cache);
		full = stack_replace(cache, NULL);
		lock_release(&vcpu->lock);
		percent = zone->policy.reuse_percent;
	}
	if (full == NULL)
		return NULL;
	size_t released = min_size(max_size(full->count * percent / 100, 1), full->count);

	zone_release(zone, full->items, released);
	full->count = (uint16_t)(full->count - released);
	memmove(full->items, full->items + released, full->count * sizeof(void *));
	return full;
}

/* Hands `full`, which may be NULL, on. Returns a bucket with room, or NULL. */
static struct bucket *
trade_bucket(struct uma_zone *zone, struct uma_vcpu *vcpu, unsigned slot, struct bucket *full,
    size_t size, int flags)
{
	bool may_alloc = buckets_may_be_made() || (slot != zone->slot && zone->smr != NULL);
	struct bucket *empty = may_alloc ? bucket_alloc(zone, size, flags) : NULL;

	if (slot != zone->slot)
		bucket_put_side(zone, full, flags);
	else if (empty == NULL && zone->policy.bucket_reuse)
		return reuse_bucket(zone, vcpu, full);
	else if (full != NULL)
		bucket_put(zone, cache_domain(zone, vcpu), full, PUT_BY_FREE, flags);
	return empty;
}

/* Returns whether a push is worth trying again. */
static bool
make_room(struct uma_zone *zone, struct uma_vcpu *vcpu, unsigned slot, int flags, size_t *bytes)
{
	if (unlikely(!cache_is_allowed(zone))) {
		if (vcpu_uses(vcpu, slot))
			cache_flush(zone, vcpu, slot, flags);
		return false;
	}
	TRANSIT_SCOPE(zone);
	struct cache *cache = cache_of(vcpu, slot);
	struct bucket *bucket = NULL;

	lock_acquire(&vcpu->lock, LOCK_VCPU);
	bool allowed = cache_is_usable(zone, vcpu);
	bool ready = allowed && expose_room_locked(zone, cache, bytes);
	size_t previous = cache->active != NULL ? cache->active->capacity : 0;

	/* A side cache has no use for a full bucket. */
	if (allowed && !ready)
		bucket = slot == zone->slot ? stack_take_spare(cache) : stack_replace(cache, NULL);
	lock_release(&vcpu->lock);
	if (ready || !allowed)
		return ready;
	bucket =
	    trade_bucket(zone, vcpu, slot, bucket, zone_empty_bucket_size(zone, previous), flags);
	if (bucket == NULL)
		return false;

	/* A callback may have filled the cache meanwhile, or a recall may have passed it. */
	lock_acquire(&vcpu->lock, LOCK_VCPU);
	cache = cache_of(vcpu, slot);
	allowed = cache_is_usable(zone, vcpu);
	if (allowed && cache->spare == NULL && (slot == zone->slot || cache->active == NULL)) {
		cache->spare = bucket;
		bucket = NULL;
		expose_room_locked(zone, cache, bytes);
		vcpu_note_use_locked(vcpu, slot, true);
	}
	lock_release(&vcpu->lock);
	bucket_drain(zone, bucket, flags);
	return allowed;
}

/* Pushes as many of `count` items as the active bucket has room for. */
static inline size_t
push_some(struct uma_zone *zone, struct uma_vcpu *vcpu, unsigned slot, void **items, size_t count)
{
	struct cache *cache = cache_of(vcpu, slot);
	bool limited = zone_has(zone, ZONE_LIMIT);
	const uintptr_t *ceil = limited ? &cache->fast.limited_ceil : &cache->fast.ceil;

	count = count == 1 ? uma_cache_push(&cache->fast, ceil, *items)
			   : stack_push_many(&cache->fast, ceil, items, count);
	if (count != 0 && limited && uma_cache_closed_meanwhile(&cache->fast))
		cache_flush(zone, vcpu, slot, 0);
	return count;
}

static void
free_single(struct uma_zone *zone, void *item, int flags)
{
	struct bucket *bucket = zone->smr != NULL ? bucket_alloc(zone, 1, flags) : NULL;

	tally(&zone->frees, 1);
	if (bucket != NULL) {
		bucket->items[bucket->count++] = item;
		TRANSIT_SCOPE(zone);
		bucket_put_side(zone, bucket, flags);
		return;
	}
	if (zone->smr != NULL) {
		epoch_wait(zone->smr, epoch_advance(zone->smr));
		zone_destruct_retired(zone, &item, 1);
	}
	zone_release(zone, &item, 1);
}

static NOINLINE void
free_slow(struct uma_zone *zone, unsigned slot, void **items, size_t count, int flags)
{
	ASSERT(no_lock_is_held());
	size_t bytes = 0;

	/* A cache zone may be given items that it never imported. */
	zone_warm(zone);
	for (size_t done = 0; done < count;) {
		struct uma_vcpu *vcpu = thread_vcpu_for(slot);

		if (vcpu != NULL && make_room(zone, vcpu, slot, flags, &bytes)) {
			done += push_some(zone, vcpu_current(), slot, items + done, count - done);
		} else {
			free_single(zone, items[done++], flags);
			bytes += zone->size;
		}
	}
	/* A bucket is freed in the middle of other work, which will have its turn at this. */
	if (!zone_has(zone, ZONE_BUCKET)) {
		thread_note_freed(thread_vcpu(), bytes);
		upcall_if_due(IN_FREE);
		oneway_call(thread_vcpu(), slot, WAY_PUSHES);
	}
}

static unsigned
side_or_main_slot(const struct uma_zone *zone, const void *item)
{
	if (zone->smr != NULL)
		return zone->side_slot;
	thread_vcpu();
	int domain = zone_item_domain(zone, item);

	return domain < 0 || (unsigned)domain == peek(&thread_bound()->domain) ? zone->slot
									       : zone->side_slot;
}

void
cache_free(struct uma_zone *zone, void *item, int flags)
{
	unsigned slot =
	    likely(zone->side_slot == SLOT_NONE) ? zone->slot : side_or_main_slot(zone, item);

	if (unlikely(push_some(zone, vcpu_current(), slot, &item, 1) == 0))
		free_slow(zone, slot, &item, 1, flags);
}

void
cache_free_many(struct uma_zone *zone, void **items, size_t count)
{
	if (unlikely(zone->side_slot != SLOT_NONE)) {
		for (size_t i = 0; i < count; i++)
			cache_free(zone, items[i], 0);
		return;
	}
	size_t pushed = push_some(zone, vcpu_current(), zone->slot, items, count);

	if (pushed < count)
		free_slow(zone, zone->slot, items + pushed, count - pushed, 0);
}

/* A thief may have taken the top item, which can then be allocated and freed again. */
static bool
is_on_top(struct uma_vcpu *vcpu, unsigned slot, const void *item)
{
	const struct cache *cache = cache_of(vcpu, slot);

	if (cache->active == NULL || ((void **)FAST(cache, top))[-1] != item)
		return false;
	LOCK_SCOPE(&vcpu->lock, LOCK_VCPU);
	return stack_height(cache->active, FAST(cache, top)) > cache->active->taken;
}

bool
cache_has_on_top(const struct uma_zone *zone, const void *item)
{
	return is_on_top(vcpu_current(), zone->slot, item) ||
	    (zone->side_slot != SLOT_NONE && is_on_top(vcpu_current(), zone->side_slot, item));
}
