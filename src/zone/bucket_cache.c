/*
 * bucket_cache.c: the buckets that pass between CPUs.
 *
 * It is bounded, because a bucket keeps its items in the order they were freed: were all of them
 * kept, a scrambled heap would stay scrambled. What does not fit is sorted back into slabs.
 * Retired buckets of an SMR zone queue in its first shard, whatever their items' domains.
 */
#include "os/slice.h"
#include "os/topology.h"
#include "zone/limit.h"
#include "zone/zone.h"

/* A bound that the program set is on a whole domain. */
static bool
is_split(const struct uma_zone *zone)
{
	return zone->policy.split_locks && !zone_has(zone, ZONE_LIMIT) &&
	    peek(&zone->most_cached_items) == SIZE_MAX;
}

static struct zone_shard *
own_shard(struct uma_zone *zone, unsigned domain)
{
	return is_split(zone)
	    ? shard_own(&zone->domains[domain], sizeof(struct zone_shard), LOCK_ZONE)
	    : shard_at(&zone->domains[domain], 0);
}

static struct zone_shard *
lock_for_traffic(struct uma_zone *zone, struct zone_shard *cache)
{
	if (lock_acquire(&cache->shard.lock, LOCK_ZONE))
		zone_grow_on_contention(zone);
	return cache;
}

static struct bucket *
pop_locked(struct zone_shard *cache, struct bucket **head)
{
	ASSERT(lock_is_held(LOCK_ZONE));
	struct bucket *bucket = *head;
	size_t level = peek(&cache->items) - bucket->count;

	*head = bucket->next;
	--*(head == &cache->buckets ? &cache->bucket_count : &cache->retired_count);
	poke(&cache->items, level);
	cache->unused_items = min_size(cache->unused_items, level);
	return bucket;
}

/* Returns `chain`, with the newest bucket added. */
static struct bucket *
evict_locked(struct zone_shard *cache, struct bucket *chain)
{
	struct bucket *bucket = pop_locked(cache, &cache->buckets);

	working_set_note_reclaim(&cache->working_set, bucket->count);
	cache->earned_items = excess(cache->earned_items, bucket->count);
	cache->spilled_items = 0;
	bucket->next = chain;
	return bucket;
}

static void
note_fetch_locked(struct uma_zone *zone, struct zone_shard *cache)
{
	working_set_note_fetch(&cache->working_set, peek(&cache->items));
	if (++cache->fetches == FETCHES_PER_GROWTH) {
		cache->fetches = 0;
		zone_grow_on_traffic(zone);
	}
}

struct bucket *
zone_take_expired(struct uma_zone *zone, enum polling polling)
{
	struct zone_shard *cache = &zone->first_shard;
	struct bucket *bucket = NULL;

	lock_acquire(&cache->shard.lock, LOCK_ZONE);
	if (cache->retired != NULL && !epoch_is_met(zone->smr, cache->retired->goal) &&
	    (polling == POLL_NOW || cache->retired_count >= RETIRED_PER_POLL ||
		os_never_threaded())) {
		smr_seq_t goal = cache->retired->goal;

		lock_release(&cache->shard.lock);
		epoch_poll(zone->smr, goal);
		lock_acquire(&cache->shard.lock, LOCK_ZONE);
	}
	if (cache->retired != NULL && epoch_is_met(zone->smr, cache->retired->goal)) {
		bucket = pop_locked(cache, &cache->retired);
		if (polling == POLL_NOW)
			working_set_note_reclaim(&cache->working_set, bucket->count);
		else
			note_fetch_locked(zone, cache);
	}
	lock_release(&cache->shard.lock);
	if (bucket != NULL)
		zone_destruct_retired(zone, bucket->items, bucket->count);
	return bucket;
}

static struct bucket *
fetch_from(struct uma_zone *zone, struct zone_shard *cache)
{
	struct bucket *bucket = NULL;

	if (peek(&cache->items) == 0)
		return NULL;
	if (lock_for_traffic(zone, cache)->buckets != NULL) {
		bucket = pop_locked(cache, &cache->buckets);
		note_fetch_locked(zone, cache);
	}
	lock_release(&cache->shard.lock);
	return bucket;
}

struct bucket *
zone_fetch_bucket(struct uma_zone *zone, unsigned domain)
{
	struct zone_shard *own = own_shard(zone, domain), *other;
	struct bucket *bucket = fetch_from(zone, own);

	if (bucket != NULL)
		return bucket;
	SHARD_FOREACH_OTHER (other, &zone->domains[domain], &own->shard) {
		if ((bucket = fetch_from(zone, other)) != NULL)
			return bucket;
	}
	/* With several domains, retired items go back through the keg, which sorts them. */
	if (zone->smr != NULL && zone_domains(zone) == 1 && peek(&zone->first_shard.items) != 0)
		return zone_take_expired(zone, POLL_IF_WORTHWHILE);
	return NULL;
}

/* The bounds are for one group of CPUs. A shard that serves them all gets every group's. */
static size_t
bound_scale(const struct uma_zone *zone)
{
	size_t in_use = peek(&vcpus.in_use);

	if (in_use <= CPUS_PER_GROUP || is_split(zone))
		return 1;
	return (min_size(in_use, topology_cpus()) + CPUS_PER_GROUP - 1) / CPUS_PER_GROUP;
}

static bool
admits_locked(const struct uma_zone *zone, struct zone_shard *cache, const struct bucket *bucket)
{
	size_t level = peek(&cache->items) + bucket->count;

	if (level >= peek(&zone->most_cached_items) || limit_is_tight(zone))
		return false;
	const struct cache_load load = { level, cache->bucket_count, zone->size,
		cache->earned_items, bound_scale(zone), peek(&vcpus.in_use) };

	if (policy_admits(&zone->policy, &load))
		return true;
	if (zone->policy.earn_cache)
		working_set_note_spill(&cache->working_set, bucket->count, peek(&cache->items));
	if (policy_earns_cache(&zone->policy, zone->size)) {
		cache->spilled_items += bucket->count;
		cache->earned_items = max_size(cache->earned_items, level - bucket->count);
	}
	return false;
}

bool
zone_put_bucket(
    struct uma_zone *zone, unsigned domain, struct bucket *bucket, enum put_reason reason)
{
	struct zone_shard *cache = lock_for_traffic(zone, own_shard(zone, domain));
	size_t level = peek(&cache->items) + bucket->count;
	bool admitted = admits_locked(zone, cache, bucket);

	if (admitted) {
		if (reason == PUT_BY_FREE)
			working_set_note_free(&cache->working_set, level);
		else
			working_set_note_put_back(&cache->working_set, bucket->count);
		bucket->next = cache->buckets;
		cache->buckets = bucket;
		cache->bucket_count++;
		poke(&cache->items, level);
	}
	lock_release(&cache->shard.lock);
	return admitted;
}

void
zone_note_import(struct uma_zone *zone, unsigned domain, size_t items)
{
	struct zone_shard *cache = own_shard(zone, domain);

	tally(&cache->working_set.high, items);
	if (!zone->policy.earn_cache)
		return;
	LOCK_SCOPE(&cache->shard.lock, LOCK_ZONE);
	size_t reimported = this_thread.refills_rarely ? 0 : min_size(items, cache->spilled_items);

	cache->spilled_items -= reimported;
	cache->earned_items += reimported;
}

bool
zone_retire_bucket(struct uma_zone *zone, struct bucket *bucket)
{
	bucket->goal = epoch_advance(zone->smr);
	bucket->next = NULL;
	struct zone_shard *cache = lock_for_traffic(zone, &zone->first_shard);
	size_t level = peek(&cache->items) + bucket->count;

	*(cache->retired == NULL ? &cache->retired : &cache->last_retired->next) = bucket;
	cache->last_retired = bucket;
	poke(&cache->items, level);
	working_set_note_free(&cache->working_set, level);
	bool crowded =
	    ++cache->retired_count >= MOST_RETIRED || level >= peek(&zone->most_cached_items);

	lock_release(&cache->shard.lock);
	limit_wake(zone, SIZE_MAX);
	return crowded;
}

smr_seq_t
zone_last_goal(struct uma_zone *zone)
{
	if (zone->smr == NULL)
		return SMR_SEQ_INVALID;
	LOCK_SCOPE(&zone->first_shard.shard.lock, LOCK_ZONE);
	/* Threads may queue their goals out of order, but none is past the current sequence. */
	return zone->first_shard.retired != NULL ? epoch_current(zone->smr) : SMR_SEQ_INVALID;
}

/* How many items should stay. */
static size_t
target_locked(struct zone_shard *cache, enum surplus which)
{
	size_t level = peek(&cache->items);

	if (which == SURPLUS_UNUSED)
		return level - cache->unused_items;
	working_set_update(&cache->working_set, level);
	if (which == SURPLUS_ALL)
		return 0;
	if (which == SURPLUS_OVER_WORKING_SET)
		return cache->working_set.size;
	if (which == SURPLUS_LONG_TERM)
		return excess(level, working_set_long_term_surplus(&cache->working_set));
	return level;
}

struct bucket *
zone_take_surplus(struct uma_zone *zone, unsigned domain, enum surplus which)
{
	struct bucket *surplus = NULL;

	SHARD_FOREACH (zone_shard, cache, &zone->domains[domain], 1) {
		if (which == SURPLUS_UNUSED && peek(&cache->items) == 0)
			continue;
		LOCK_SCOPE(&cache->shard.lock, LOCK_ZONE);
		size_t target = target_locked(cache, which), most = slice_limit(BUCKETS_PER_SLICE);

		while (cache->buckets != NULL &&
		    peek(&cache->items) >= target + cache->buckets->count && --most != 0)
			surplus = evict_locked(cache, surplus);
		if (most == 0)
			slice_use_up();
		if (which == SURPLUS_UNUSED)
			cache->unused_items = peek(&cache->items);
	}
	return surplus;
}

size_t
zone_cached_items(const struct uma_zone *zone)
{
	size_t items = 0;

	ZONE_SHARD_FOREACH (cache, zone)
		items += peek(&cache->items);
	return items;
}
