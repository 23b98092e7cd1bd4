/*
 * zone.h: a zone without its per-CPU caches: where its items come from, its bucket cache, the size
 * of its buckets, and its limit. Buckets are made and freed by the layer above.
 */
#pragma once

#include "keg/family.h"
#include "keg/keg.h"
#include "vcpu/epoch.h"
#include "zone/bucket.h"
#include "zone/working_set.h"

/* A bucket cache. Guarded by its lock; the atomic fields may be read without it. */
struct zone_shard {
	alignas(CACHE_LINE) struct shard shard;
	struct bucket *buckets; /* Newest first. */
	_Atomic size_t items;   /* In `buckets` and `retired`. */
	size_t bucket_count;
	struct bucket *retired, *last_retired; /* Waiting for SMR readers, oldest first. */
	size_t retired_count;
	size_t unused_items;  /* The fewest it held since the last sweep. */
	size_t spilled_items; /* Turned away for the policy's bounds, and not imported again yet. */
	size_t earned_items;  /* Allowed beyond those bounds, as refusing them proved a waste. */
	unsigned fetches;     /* Since the bucket size last grew. */
	struct working_set working_set;
};

/* What is cached while a limit is far off, and recalled once it is met. */
enum limit_state {
	LIMIT_LOOSE,
	LIMIT_RECALLING,
	LIMIT_RECALLED,
	LIMIT_STATES = 4
};

struct zone_limit {
	_Atomic size_t max_items;  /* 0 for none. */
	_Atomic size_t charged;    /* Items live, cached or in transit. */
	_Atomic uint32_t state;    /* enum limit_state, plus LIMIT_STATES for each recall. */
	_Atomic uint32_t transits; /* Threads that hold charged items outside any cache. */
	_Atomic uint32_t sleepers;
	_Atomic uint32_t wakeups;  /* The futex. */
	_Atomic uint32_t admitted; /* Single items since the last recall. */
	_Atomic uint32_t pending_hits;
	_Atomic bool in_maxaction;
	_Atomic uint64_t sleeps;
	_Atomic uint64_t next_warning_ms;
	const char *warning;
	uma_maxaction_t maxaction;
};

enum {
	HEAD_PLAIN,
	HEAD_SMR,
	HEADS
};

/* Constant once warm, except for what is atomic. */
struct uma_zone {
	struct uma_zone_head heads[HEADS];
	_Atomic uint32_t flags;
	unsigned slot, side_slot;
	_Atomic bool warm;
	bool diverted;           /* Every call takes the slow path, for debugging or recording. */
	_Atomic size_t profiled; /* So it does unless this is 0; see observe/profile/items.c. */
	size_t size;
	uma_ctor ctor;
	uma_dtor dtor;
	struct smr *smr;

	struct keg *keg; /* Or else the next three. */
	uma_import import;
	uma_release release;
	void *arg;
	uma_init zinit;
	uma_fini zfini;
	_Atomic unsigned family; /* The same as its keg's, once it has one. */

	_Atomic unsigned bucket_size; /* How many items an import asks for. */
	_Atomic unsigned least_bucket_size, most_bucket_size;
	_Atomic size_t most_cached_items; /* From uma_zone_set_maxcache(), for each domain. */
	_Atomic size_t maxcache;          /* What that call was given, or SIZE_MAX. */
	_Atomic size_t grown_bytes;       /* Its part of what traffic has added to bucket sizes. */
	_Atomic bool had_traffic;         /* Since the last tick. */
	struct policy policy;
	struct shard_set domains[MAX_DOMAINS]; /* Set before the topology is published. */
	char name[NAME_SIZE];

	/* Calls that no cache counted. */
	alignas(CACHE_LINE) _Atomic uint64_t allocs, frees;
	_Atomic uint64_t fails, xdomain;
	struct zone_limit limit;
	struct zone_shard first_shard;
};

struct zone_args {
	const char *name;
	size_t size, align;
	uint32_t flags;
	uma_ctor ctor;
	uma_dtor dtor;
	uma_init init, zinit;
	uma_fini fini, zfini;
	struct keg *keg; /* For a secondary zone. */
	struct smr *smr;
	uma_import import;
	uma_release release;
	void *arg;
	unsigned slot; /* A fixed one, or SLOT_NONE. One of malloc's also tags the slabs. */
	const struct policy *policy;
	const struct keg_watcher *watcher;
	bool diverted;
};

/* Holds each in turn. Leaving the loop early needs a slot_drop(). */
#define ZONE_FOREACH(zone)                                                               \
	for (struct uma_zone * (zone) = slot_next(SLOT_NONE, SLOT_ZONE); (zone) != NULL; \
	    (zone) = slot_next((zone)->slot, SLOT_ZONE))
#define ZONE_SHARD_FOREACH(cache, zone) \
	SHARD_FOREACH (zone_shard, cache, (zone)->domains, zone_domains(zone))

static inline bool
zone_has(const struct uma_zone *zone, uint32_t flags)
{
	return (peek(&zone->flags) & flags) != 0;
}

/* Secondary zones share a keg, and cache zones have none. */
static inline bool
zone_owns_keg(const struct uma_zone *zone)
{
	return zone->keg != NULL && zone->keg->primary == zone;
}

static inline unsigned
zone_family(const struct uma_zone *zone)
{
	return peek(&zone->family);
}

/* Whether its items or slabs come from the program. */
static inline bool
zone_has_source(const struct uma_zone *zone)
{
	return zone->keg == NULL || zone->keg->allocf != NULL;
}

/* Who hears what becomes of its items, or NULL. */
static inline const struct keg_watcher *
zone_watcher(const struct uma_zone *zone)
{
	return unlikely(zone->diverted) && zone->keg != NULL ? zone->keg->watcher : NULL;
}

/* zone.c. Creation and zone_add_domains() need setup_lock. */
extern HIDDEN struct lock setup_lock;
/* NULL if memory or slots have run out. */
struct uma_zone *zone_create(const struct zone_args *args);
bool zone_add_domains(struct uma_zone *zone, unsigned domains);
/* Points the inline calls at the caches that suit the zone as it now is. */
void zone_route(struct uma_zone *zone);
/* Takes a copy, of which the keg's owner gives the keg its part. */
void zone_change_policy(struct uma_zone *zone, const struct policy *policy);
bool zone_set_smr(struct uma_zone *zone, struct smr *smr);
/* Its slots must be withdrawn and its caches empty. */
void zone_destroy(struct uma_zone *zone);
/* Between these no sweep or exiting thread reaches the zone, through either of its slots. */
void zone_hide(struct uma_zone *zone);
void zone_show(struct uma_zone *zone);
/* How many domains have a bucket cache: one, unless it is first-touch. */
unsigned zone_domains(const struct uma_zone *zone);
/* Whether giving its items back may run the program's code. */
bool zone_has_callbacks(const struct uma_zone *zone);
/* Whether none runs as its slabs go either. */
bool zone_is_plain(const struct uma_zone *zone);
/* Returns its family, which it founds if need be. */
unsigned zone_join_family(struct uma_zone *zone);
/* To be called when it gains a callback. */
void zone_note_callbacks(struct uma_zone *zone);
/* -1 if unknown. */
int zone_item_domain(const struct uma_zone *zone, const void *item);

/* items.c: between the zone and its keg or importer. No lock may be held. */
void zone_warm_slow(struct uma_zone *zone);

static inline void
zone_warm(struct uma_zone *zone)
{
	if (unlikely(!peek(&zone->warm)))
		zone_warm_slow(zone);
}

static inline int
without_waiting(int flags)
{
	return (flags & ~M_WAITOK) | M_NOWAIT;
}

/* Runs zinit. The caller has charged `count` to the limit; what is not imported is refunded. */
size_t zone_import(struct uma_zone *zone, void **items, size_t count, unsigned domain, int flags);
/* Runs zfini, and refunds the limit. */
void zone_release(struct uma_zone *zone, void **items, size_t count);
/* Runs the dtor on retired items whose goal is met. */
void zone_destruct_retired(const struct uma_zone *zone, void *const *items, size_t count);

/* bucket_cache.c */
enum put_reason {
	PUT_BY_FREE, /* Or by the flush of a cache. */
	PUT_BACK     /* A refill had no use for it after all. */
};
enum surplus {
	SURPLUS_ALL,
	SURPLUS_OVER_WORKING_SET,
	SURPLUS_LONG_TERM, /* The kernel's timer. */
	SURPLUS_UNUSED,    /* As much as lay untouched since the last such call. */
	SURPLUS_NONE,      /* Only update the working set. */
};

/* A bucket of usable items, or NULL. */
struct bucket *zone_fetch_bucket(struct uma_zone *zone, unsigned domain);
/* False if the caller must drain it instead. */
bool zone_put_bucket(
    struct uma_zone *zone, unsigned domain, struct bucket *bucket, enum put_reason reason);
void zone_note_import(struct uma_zone *zone, unsigned domain, size_t items);
/* Queues freed items of an SMR zone. Returns whether so many wait that some should be taken. */
bool zone_retire_bucket(struct uma_zone *zone, struct bucket *bucket);

enum polling {
	POLL_IF_WORTHWHILE,
	POLL_NOW
};

/* The oldest retired bucket, destructed, if its goal is met. */
struct bucket *zone_take_expired(struct uma_zone *zone, enum polling polling);
/* The newest goal among retired buckets, or SMR_SEQ_INVALID. */
smr_seq_t zone_last_goal(struct uma_zone *zone);
/* Returns a chain of buckets. */
struct bucket *zone_take_surplus(struct uma_zone *zone, unsigned domain, enum surplus which);
size_t zone_cached_items(const struct uma_zone *zone);

/* sizing.c */
enum shrink {
	SHRINK_BY_ONE,
	SHRINK_BY_HALF
};

/* Set under memory pressure: buckets that it would shrink do not grow. */
extern HIDDEN _Atomic bool zone_growth_suspended;
void zone_set_maxcache(struct uma_zone *zone, size_t items);
/* Sizes buckets afresh after a change of policy, within the bounds that the program has set. */
void zone_refit(struct uma_zone *zone);
/* Sizes buckets afresh, and then as zone_set_maxcache() would if that is smaller. 0 is no limit. */
void zone_fit_limit(struct uma_zone *zone, size_t items);
/* How many items to import for a CPU that has allocated `held` more than it has freed. */
size_t zone_import_size(const struct uma_zone *zone, size_t held);
/* How many items an empty bucket should hold, on a CPU whose last one held `previous`. */
size_t zone_empty_bucket_size(const struct uma_zone *zone, size_t previous);
void zone_grow_on_contention(struct uma_zone *zone);
void zone_grow_on_traffic(struct uma_zone *zone);
void zone_shrink_buckets(struct uma_zone *zone, enum shrink how);
/* Called every tick: what traffic and contention added goes once they have stopped. */
void zone_age_buckets(struct uma_zone *zone);
/* Returns its share of the budget for growth. */
void zone_forget_growth(struct uma_zone *zone);
