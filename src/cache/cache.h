/*
 * cache.h: the per-CPU layer. Call with no lock held: any function may run a callback or an upcall,
 * and so re-enter the allocator.
 */
#pragma once

#include "cache/oneway.h"
#include "cache/stack.h"
#include "cache/thread.h"
#include "zone/limit.h"

static inline struct cache *
cache_of(struct uma_vcpu *vcpu, unsigned slot)
{
	return vcpu_slot(vcpu, slot);
}

/* The bucket cache that serves a virtual CPU. */
static inline unsigned
cache_domain(const struct uma_zone *zone, const struct uma_vcpu *vcpu)
{
	return zone_has(zone, UMA_ZONE_FIRSTTOUCH) ? peek(&vcpu->domain) : 0;
}

/* A limit needs every cached item to be within a thief's reach. */
static inline bool
cache_is_allowed(const struct uma_zone *zone)
{
	return peek(&zone->bucket_size) != 0 &&
	    (likely(zone_family(zone) == NO_FAMILY) ||
		(!limit_is_tight(zone) && (os_has_membarrier() || !limit_applies(zone))));
}

/* Whether the thread may work on that cache: a callback may have moved its fiber elsewhere. */
static inline bool
cache_is_usable(const struct uma_zone *zone, const struct uma_vcpu *vcpu)
{
	return vcpu == vcpu_current() && (zone->slot < SLOT_FIRST_FREE || vcpu_has_table(vcpu)) &&
	    cache_is_allowed(zone);
}

/* alloc.c. No ctor runs. Each returns at least one item, or fails. */
size_t cache_alloc_many(struct uma_zone *zone, void **items, size_t count, int flags);
void *cache_alloc_slow(struct uma_zone *zone, int flags);
/* Set near memory_limit: a zone then takes other CPUs' items before it makes a slab. */
extern HIDDEN _Atomic bool slabs_are_scarce;
/* Past every cache. */
void *cache_alloc_single(struct uma_zone *zone, unsigned domain, int flags);

static inline void *
cache_alloc(struct uma_zone *zone, int flags)
{
	void **item;

	if (likely(uma_cache_pop(&cache_of(vcpu_current(), zone->slot)->fast, 1, &item)))
		return *item;
	return cache_alloc_slow(zone, flags);
}

/* free.c. No dtor runs, except late on an SMR zone. `flags` may have M_NOVM and M_NESTED. */
void cache_free(struct uma_zone *zone, void *item, int flags);
/* Whether the last item that the thread freed to the zone is this one, and is still cached. */
bool cache_has_on_top(const struct uma_zone *zone, const void *item);
void cache_free_many(struct uma_zone *zone, void **items, size_t count);

/* direct.c: for a zone without SMR. The last needs a keg. */
void *cache_alloc_direct(struct uma_zone *zone, int flags);
void cache_free_direct(struct uma_zone *zone, void *item);
bool cache_should_move(struct uma_zone *zone, const void *item);

/* admit.c: charges one item to the limit, recalling and sleeping as needed. */
bool cache_admit(struct uma_zone *zone, int flags);
/* Makes a limited zone tight, and empties its caches. */
void cache_recall(struct uma_zone *zone);

/* shortage.c. Set the first three fields. */
struct shortage {
	struct uma_zone *zone;
	enum {
		SHORT_OF_ROOM,  /* Within its limit. */
		SHORT_OF_SOURCE /* An import found nothing. */
	} kind;
	int flags;
	family_set recalled, sources;
};

/* Recalls whatever could help, and keeps it from being cached. Returns whether a callback ran.
 * The caller ends it with family_end_recall(recalled). */
bool shortage_relieve(struct shortage *shortage);

/* spare.c: takes the tables of spare CPUs with empty caches. Returns whether such remain. */
bool spares_release(enum spare_choice which);

/* supply.c: buckets, from bucket zones. */
extern HIDDEN _Atomic bool buckets_disabled, buckets_are_scarce; /* By the program; by pressure. */

static inline bool
buckets_may_be_made(void)
{
	return !peek(&buckets_disabled) && !peek(&buckets_are_scarce);
}

/* Needs setup_lock. */
bool bucket_zones_create(void);
/* An empty bucket for about `items` items, or NULL. */
struct bucket *bucket_alloc(const struct uma_zone *zone, size_t items, int flags);
void bucket_free(const struct uma_zone *zone, struct bucket *bucket, int flags);

/* dispatch.c: where a bucket goes when it leaves a cache. The caller is in transit. */
/* Releases the items and frees the bucket. */
void bucket_drain(struct uma_zone *zone, struct bucket *bucket, int flags);
/* To the bucket cache of `domain`, or drained if that is full. */
void bucket_put(struct uma_zone *zone, unsigned domain, struct bucket *bucket,
    enum put_reason reason, int flags);
/* A bucket of the side cache: retired, or sent to its items' domains. */
void bucket_put_side(struct uma_zone *zone, struct bucket *bucket, int flags);
/* Releases every retired item whose goal is met. Returns whether there was one. */
bool bucket_drain_expired(struct uma_zone *zone);
/* The same for a share of the bucket caches. Here the caller need not be in transit. */
void bucket_drain_surplus(struct uma_zone *zone, int domain, enum surplus which);

/* flush.c, sweep.c and steal.c */
typedef bool zone_filter(const struct uma_zone *zone);

/* Which caches a sweep visits: one zone's, or those of every zone that passes the filter. */
struct sweep {
	struct uma_zone *zone;
	zone_filter *filter;
	bool plain_only; /* Of those, leaves out the zones whose reclaim runs the program's code. */
	int domain;      /* Of the virtual CPU, or UMA_ANYDOMAIN. */
	bool others_only;        /* Leaves out the caller's own. */
	size_t visited, matched; /* Results: caches seen, and those that passed the filter. */
	bool active;             /* Some cache was in use, or had items. */
	size_t bytes;
	uint64_t fence; /* The sweep's own state. */
	bool thorough, unfenced;
};

static inline bool
sweep_matches(const struct sweep *sweep, const struct uma_zone *zone)
{
	return sweep->filter(zone) && (!sweep->plain_only || zone_is_plain(zone));
}

/* Hands both buckets of a cache on. No other thread may be on its fast path. */
void cache_flush(struct uma_zone *zone, struct uma_vcpu *vcpu, unsigned slot, int flags);
/* The same for every zone that passes the filter; NULL passes all. */
void cache_flush_all(struct uma_vcpu *vcpu, zone_filter *filter);
/* Takes every item, even from running and blocked threads. */
void caches_purge(struct sweep *sweep);
/* Takes the items of caches that were not used since the last sweep, and marks the others. */
void caches_purge_idle(struct sweep *sweep);
/* Sets `bytes` to what the caches hold, or could come to hold on the calling thread's fast path. */
void caches_weigh(struct sweep *sweep);
/* Takes a zone's buckets too, and clears its slots. Nobody may be using the zone. */
void caches_destroy(struct uma_zone *zone);
