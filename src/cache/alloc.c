/*
 * alloc.c: what an allocation does when the fast path has nothing: swap buckets, fetch one from the
 * zone, fill one from the keg, or at last import a single item.
 */
#include "cache/cache.h"

_Atomic bool slabs_are_scarce;

/* Whether an import that finds nothing leads to a recall. The pool makes its own for malloc. */
static bool
recalls_when_short(const struct uma_zone *zone, int flags)
{
	return zone->policy.pressure_purge_cpus && zone->policy.recall_when_short &&
	    !zone_has(zone, ZONE_BUCKET) && !this_thread.is_forking &&
	    (zone->slot >= SLOT_FIRST_FREE || flags & M_NOVM);
}

/* Nothing may wait for a source while what it gave earlier could be lying in a cache. */
static int
flags_before_recall(const struct uma_zone *zone, int flags)
{
	bool finite = zone_has_source(zone) || zone_has(zone, UMA_ZONE_UNMANAGED) ||
	    (keg_is_hashed(zone->keg) && !zone_has(zone, ZONE_LIMIT));
	bool untouched = os_never_threaded() && zone->keg != NULL && !peek(&zone->keg->warm);

	return finite && !untouched && recalls_when_short(zone, flags) ? without_waiting(flags)
								       : flags;
}

enum single {
	SINGLE_TAKEN,
	SINGLE_OVER_LIMIT,
	SINGLE_NOT_FOUND
};

static enum single
import_single(struct uma_zone *zone, void **item, unsigned domain, int flags, int import_flags)
{
	if (unlikely(zone_has(zone, ZONE_LIMIT)) && !cache_admit(zone, flags))
		return SINGLE_OVER_LIMIT;
	return zone_import(zone, item, 1, domain, import_flags) != 0 ? SINGLE_TAKEN
								     : SINGLE_NOT_FOUND;
}

/* If it has `asked` with these flags already, it asks again only if the answer could differ. */
static COLD enum single
import_after_recall(struct uma_zone *zone, void **item, unsigned domain, int flags, bool asked)
{
	struct shortage shortage = { .zone = zone, .kind = SHORT_OF_SOURCE, .flags = flags };
	bool alone = os_never_threaded(); /* Or another thread's recall may have done the work. */
	size_t in_keg = zone->keg != NULL && alone ? keg_free_items(zone->keg) : 0;
	enum single result = SINGLE_NOT_FOUND;

	if (shortage_relieve(&shortage) || !asked || (zone_has_source(zone) && !alone) ||
	    (zone->keg != NULL && keg_free_items(zone->keg) != in_keg) ||
	    family_has_suppliers(zone_family(zone)))
		result = import_single(zone, item, domain, flags, flags);
	family_end_recall(shortage.recalled);
	return result;
}

void *
cache_alloc_single(struct uma_zone *zone, unsigned domain, int flags)
{
	bool recalls = recalls_when_short(zone, flags), starved = flags & M_STARVED;
	int first_flags = flags_before_recall(zone, flags);
	enum single result = SINGLE_NOT_FOUND;
	void *item;

	if (!starved || !recalls)
		result = import_single(zone, &item, domain, flags, first_flags);
	if (result == SINGLE_NOT_FOUND && recalls)
		result = import_after_recall(
		    zone, &item, domain, flags, !starved && first_flags == flags);
	/* As in the kernel, a fill that failed counts too, unless a recall made up for it. */
	if (starved && (result != SINGLE_TAKEN || !recalls))
		tally(&zone->fails, 1);
	tally(result == SINGLE_TAKEN ? &zone->allocs : &zone->fails, 1);
	return result == SINGLE_TAKEN ? item : NULL;
}

/*
 * A slab of several items seldom empties again. One made while other CPUs cache as much would take
 * its part of the budget from the other zones for good.
 */
static COLD void
recall_before_growth(struct uma_zone *zone, int flags)
{
	struct sweep sweep = { .zone = zone, .domain = UMA_ANYDOMAIN, .others_only = true };

	if (flags & M_NOVM || this_thread.is_forking || zone_has_callbacks(zone) ||
	    zone_has(zone, UMA_ZONE_SMR | UMA_ZONE_UNMANAGED | ZONE_BUCKET | ZONE_LIMIT) ||
	    zone->keg->layout.slab_items == 1 || keg_free_items(zone->keg) != 0)
		return;
	caches_weigh(&sweep);
	if (sweep.bytes >= zone->keg->layout.slab_bytes / 2)
		caches_purge(&sweep);
}

/* Adds M_STARVED to `*caller_flags` if the import finds nothing. */
static struct bucket *
fill_bucket(struct uma_zone *zone, unsigned domain, size_t held, int *caller_flags)
{
	int flags = flags_before_recall(zone, *caller_flags & ~M_FRESH);

	if (unlikely(peek(&slabs_are_scarce)))
		recall_before_growth(zone, flags);
	size_t count = buckets_may_be_made() ? limit_charge(zone, zone_import_size(zone, held)) : 0;
	struct bucket *bucket = count != 0 ? bucket_alloc(zone, count, flags) : NULL;

	if (bucket == NULL) {
		limit_refund(zone, count);
		return NULL;
	}
	/* Threads at a limit wait for this one's transit, so it must not sleep. */
	if (zone_has(zone, ZONE_LIMIT) || family_has_suppliers(zone_family(zone)))
		flags = without_waiting(flags);
	bucket->count = (uint16_t)zone_import(zone, bucket->items, count, domain, flags);
	if (bucket->count == 0) {
		*caller_flags |= M_STARVED;
		bucket_free(zone, bucket, flags);
		return NULL;
	}
	zone_note_import(zone, domain, bucket->count);
	return bucket;
}

/*
 * Where traffic grows buckets, a CPU goes on with the larger of two, either of which may be NULL.
 * Or it would lose the size that it has earned, and swap a small one in and out for ever.
 */
static bool
prefers_first(const struct uma_zone *zone, const struct bucket *first, const struct bucket *second)
{
	return zone->policy.prefer_large_buckets && first != NULL &&
	    (second == NULL || first->capacity > second->capacity);
}

/* Opens the cache if either bucket has items. May set `*outgrown` to an empty bucket to free. */
static bool
expose_items_locked(
    struct uma_zone *zone, struct uma_vcpu *vcpu, struct cache *cache, struct bucket **outgrown)
{
	if (stack_settle(cache) == 0) {
		if (cache->spare == NULL || cache->spare->count == 0)
			return false;
		thread_note_allocated(vcpu, cache->spare->count * zone->size);
		if (prefers_first(zone, cache->active, cache->spare))
			stack_pour_spare(cache);
		else
			cache->spare = stack_replace(cache, cache->spare);
		if (zone->policy.grow_on_traffic && ++vcpu->swaps % SWAPS_PER_GROWTH == 0) {
			zone_grow_on_traffic(zone);
			if (cache->spare != NULL &&
			    cache->spare->capacity < peek(&zone->bucket_size))
				*outgrown = stack_take_spare(cache);
		}
	}
	stack_open(cache, zone);
	return true;
}

/* Makes way for a full bucket. Both are empty; returns one to free, or NULL. */
static struct bucket *
vacate_locked(const struct uma_zone *zone, struct cache *cache)
{
	struct bucket *active = stack_replace(cache, NULL), *spare = cache->spare;

	/* A VM zone cannot have new buckets made, so other CPUs need this one more. */
	if (!prefers_first(zone, active, spare) || zone_has(zone, UMA_ZONE_VM))
		return active;
	cache->spare = active;
	return spare;
}

static bool
refill_in_transit(struct uma_zone *zone, struct uma_vcpu *vcpu, int *caller_flags)
{
	TRANSIT_SCOPE(zone);
	const int flags = *caller_flags;
	struct cache *cache = cache_of(vcpu, zone->slot);
	unsigned domain = cache_domain(zone, vcpu);
	struct bucket *bucket = NULL;

	lock_acquire(&vcpu->lock, LOCK_VCPU);
	bool allowed = cache_is_usable(zone, vcpu);
	bool ready = allowed && expose_items_locked(zone, vcpu, cache, &bucket);
	size_t held = allowed ? stack_held(cache) : 0;

	if (allowed && !ready)
		bucket = vacate_locked(zone, cache);
	lock_release(&vcpu->lock);
	bucket_free(zone, bucket, flags);
	if (ready || !allowed)
		return ready;
	bucket = flags & M_FRESH ? NULL : zone_fetch_bucket(zone, domain);
	if (bucket == NULL)
		bucket = fill_bucket(zone, domain, held, caller_flags);
	if (bucket == NULL && flags & M_FRESH)
		bucket = zone_fetch_bucket(zone, domain);
	if (bucket == NULL)
		return false;

	/* A callback may have filled the cache meanwhile, or a recall may have passed it. */
	lock_acquire(&vcpu->lock, LOCK_VCPU);
	cache = cache_of(vcpu, zone->slot);
	allowed = cache_is_usable(zone, vcpu);
	if (allowed && cache->active == NULL && domain == cache_domain(zone, vcpu)) {
		thread_note_allocated(vcpu, bucket->count * zone->size);
		bucket = stack_replace(cache, bucket);
		stack_open(cache, zone);
		vcpu_note_use_locked(vcpu, zone->slot, true);
	}
	lock_release(&vcpu->lock);
	if (bucket != NULL)
		bucket_put(zone, domain, bucket, PUT_BACK, flags);
	return allowed;
}

/* Returns whether a pop is worth trying again. */
static bool
refill(struct uma_zone *zone, struct uma_vcpu *vcpu, int *flags)
{
	*flags &= ~(M_FRESH | M_STARVED);
	if (unlikely(stack_is_push_only(cache_of(vcpu, zone->slot)))) {
		cache_flush(zone, vcpu, zone->slot, *flags);
		*flags |= M_FRESH;
	}
	/* Such a zone can run short at any time, and a recall must know what is in transit. */
	if (unlikely(*flags & M_NOVM) && recalls_when_short(zone, *flags))
		zone_join_family(zone);
	if (likely(cache_is_allowed(zone)))
		return refill_in_transit(zone, vcpu, flags);
	if (vcpu == vcpu_current() && vcpu_uses(vcpu, zone->slot))
		cache_flush(zone, vcpu, zone->slot, *flags);
	return false;
}

/* Takes as many of `count` items as the active bucket has. */
static size_t
pop_some(struct cache *cache, void **items, size_t count)
{
	intptr_t floor = FAST(cache, floor), top = (intptr_t)FAST(cache, top);
	void **popped;

	count = top > floor ? min_size(count, (size_t)(top - floor) / sizeof(void *)) : 0;
	if (count == 0 || !uma_cache_pop(&cache->fast, count, &popped))
		return 0;
	stack_copy(items, popped, count);
	return count;
}

size_t
cache_alloc_many(struct uma_zone *zone, void **items, size_t count, int flags)
{
	ASSERT(no_lock_is_held());
	struct uma_vcpu *vcpu = thread_vcpu_for(zone->slot);

	/* A bucket is wanted in the middle of other work, which has had its turn at this. */
	if (!zone_has(zone, ZONE_BUCKET)) {
		if (!(flags & M_NOVM))
			upcall_if_due(IN_ALLOC);
		if (vcpu == vcpu_current())
			thread_note_refill(vcpu);
	}
	for (bool worth_trying = vcpu != NULL; worth_trying;
	    worth_trying = refill(zone, vcpu, &flags)) {
		if (unlikely(vcpu != vcpu_current()) &&
		    (vcpu = thread_vcpu_for(zone->slot)) == NULL)
			break;
		size_t popped = pop_some(cache_of(vcpu, zone->slot), items, count);

		if (popped == 0)
			continue;
		if (!zone_has(zone, ZONE_BUCKET))
			oneway_call(vcpu, zone->slot, WAY_POPS);
		return popped;
	}
	*items = cache_alloc_single(zone, cache_domain(zone, thread_bound()), flags);
	if (*items == NULL)
		return 0;
	if (vcpu == vcpu_current())
		thread_note_allocated(vcpu, zone->size);
	return 1;
}

void *
cache_alloc_slow(struct uma_zone *zone, int flags)
{
	void *item;

	return cache_alloc_many(zone, &item, 1, flags) != 0 ? item : NULL;
}
