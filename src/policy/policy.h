/*
 * policy.h: the policy records, and the decisions. A decision is a function of a record and some
 * counters. It takes no lock and changes nothing; the mechanism acts on its answer.
 */
#pragma once

#include <uma/pressure.h>

#include "policy/keys.h"
#include "policy/tuning.h"

#define BUCKET_MAX_ITEMS 1022u
#define BUCKET_KERNEL_MAX_ITEMS 254u

#define POLICY_BOOL(name, ...) bool name;
#define POLICY_SIZE(name, ...) size_t name;

struct policy {
	ZONE_POLICY_KEYS(POLICY_BOOL, POLICY_SIZE, POLICY_SIZE)
};

struct heap_policy {
	HEAP_POLICY_KEYS(POLICY_BOOL, POLICY_SIZE, POLICY_SIZE)
};

/* The larger classes of bucket leave room for the header within a power of two. */
static inline unsigned
bucket_class_items(unsigned size_class)
{
	return size_class < 4 ? 2u << size_class : (2u << size_class) - 2;
}

/* The smallest class that holds `items`. */
static inline unsigned
bucket_class_for(size_t items)
{
	if (items <= 2)
		return 0;
	return floor_log2(items <= 16 ? items - 1 : items + 1);
}

/* buckets.c. A zone's buckets, in items, and the circumstances of the thread that asks. */
struct bucket_sizes {
	size_t least, size, most;
	size_t item_bytes;
	bool has_grown; /* Traffic has added to `size`. */
	bool refills_rarely, under_pressure;
};

struct policy policy_for_class(
    struct policy policy, const struct heap_policy *heap, size_t item_bytes);
struct policy policy_for_bucket_zones(struct policy policy, const struct heap_policy *heap);
/* `flags` are those of uma_zcreate(). */
struct bucket_sizes policy_first_sizes(
    const struct policy *policy, size_t item_bytes, uint32_t flags);
/* For an empty bucket, on a CPU whose last one held `previous`. */
size_t policy_empty_size(const struct bucket_sizes *sizes, size_t previous);
/* For a CPU that has allocated `held` more than it has freed. */
size_t policy_import_size(
    const struct policy *policy, const struct bucket_sizes *sizes, size_t held);
/* Without fill_buckets: an import ends as soon as the keg has no free item. */
size_t policy_import_from_one_slab(size_t wanted, size_t free_items, size_t slab_items);
/* Whether a thread's last REFILLS_PER_PACE refills were too rare to repay larger caches. */
bool policy_refills_are_rare(uint64_t refills, uint64_t elapsed_us);
/* Whether the thread's traffic keeps buckets from ageing, and may grow them. */
bool policy_counts_traffic(const struct policy *policy, const struct bucket_sizes *sizes);
size_t policy_size_after_contention(const struct policy *policy, const struct bucket_sizes *sizes);
/* What traffic may add to the buckets of all zones together. */
size_t policy_growth_budget(size_t keep_free, size_t heap_bytes);
size_t policy_size_after_traffic(
    const struct policy *policy, const struct bucket_sizes *sizes, size_t budget_bytes);

/* A bucket cache, with the bucket that it is offered counted in `items`. */
struct cache_load {
	size_t items, buckets, item_bytes;
	size_t earned_items;
	size_t groups; /* Of CPUs that it serves. The bounds are for one. */
	size_t cpus;   /* Running, in the whole process. */
};

bool policy_admits(const struct policy *policy, const struct cache_load *load);
/* Whether a refusal of such items, if they are then imported again, raises the bound. */
bool policy_earns_cache(const struct policy *policy, size_t item_bytes);

/* slabs.c */
struct slab_shape {
	size_t bytes, items;
};

/* FreeBSD 13's choice for items of `size`, `stride` apart, in slabs of at least `least_bytes`. */
struct slab_shape policy_kernel_slab(
    size_t size, size_t stride, size_t least_bytes, size_t page_bytes, uint32_t flags);

/* One sparse slab, among those of its shard. */
struct slab_census {
	size_t slab_items, own_free_items;
	size_t slabs, full, free_items; /* The shard's, this one included. */
	size_t others_kept;             /* Those that are nearly full, or chosen to be filled. */
	bool is_first_choice;           /* It has been chosen already, or no other has. */
};

/* Whether moved items should fill it. If not, its own should move. */
bool policy_keeps_slab(const struct slab_census *census);

/* memory.c */
enum pressure_step {
	STEP_SHRINK = 1,
	STEP_TRIM = 2,
	STEP_DRAIN = 4,
	STEP_PURGE_CPUS = 8,
	STEP_HALVE = 16
};

enum uma_pressure policy_level_for_room(size_t room_bytes, size_t limit_bytes);
enum uma_pressure policy_level_for_stalls(uint64_t stalled_us, uint64_t elapsed_ms);
/* The sum of the steps that a zone takes. */
unsigned policy_pressure_steps(const struct policy *policy, enum uma_pressure level);
/* For a malloc_trim() when earlier ones have used the time up to `owed_us` from now. */
bool policy_trim_is_due(const struct heap_policy *heap, uint64_t owed_us);
/* Whether to rob so many caches of other CPUs, which hold `bytes`. */
bool policy_steals(size_t bytes, size_t caches, size_t heap_bytes);
/* What realloc() asks the pool for, where `room_bytes` can be had without pressure. */
size_t policy_grown_size(
    const struct heap_policy *heap, size_t old, size_t size, size_t room_bytes);

enum bet {
	BET_REFUSED,
	BET_PLACED,
	BET_NEEDS_SAMPLE /* A window of the block should stay cold. */
};

/* For a block of a kind that has been filling its pages. */
enum bet policy_bet(size_t bytes, size_t credit_bytes, size_t stake_bytes, bool has_sample);
/* What any thread may free before the heap is weighed again. */
#define policy_least_allowance(keep_free) max_size((keep_free) / LEAST_ALLOWANCE_SHARE, 64 * KIB)
/* How much of `held` free bytes must go to fit `room` with some to spare; 0 if it fits. */
size_t policy_overflow(size_t keep_free, size_t held, size_t room);
/* How much of `headroom` a thread without a helper may free unseen. `firm` of it is not lazy. */
size_t policy_lone_headroom(size_t headroom, size_t firm, size_t pinned, size_t used);
/* The most surplus for a heap that has had `peak` in use. */
size_t policy_most_surplus(size_t peak, size_t used, bool is_lazy);
/* How many of a keg's `loose` bytes count as kept, with `outside` items live or `cached`. */
size_t policy_loose_bytes(
    size_t loose, size_t item_bytes, size_t outside, size_t cached, size_t page_bytes);
/* Whether to purge the pages of `unused` among `items`, unasked. */
bool policy_hollows(size_t unused, size_t items, size_t item_bytes, size_t page_bytes);

bool policy_disables_buckets(const struct heap_policy *heap, enum uma_pressure level);

/* sampling.c: one allocation in so many is profiled, with `live` samples not yet freed. */
uint32_t policy_sample_odds(size_t size, size_t interval_bytes, unsigned halvings, size_t live);
