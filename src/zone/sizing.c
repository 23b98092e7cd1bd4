/*
 * sizing.c: how many items a zone's buckets hold. Updates may race; any result is a valid size.
 */
#include "conf/conf.h"
#include "os/topology.h"
#include "pool/ledger.h"
#include "zone/zone.h"

_Atomic bool zone_growth_suspended;
static _Atomic size_t all_grown_bytes;

static inline struct bucket_sizes
sizes_of(const struct uma_zone *zone)
{
	return (struct bucket_sizes){ .least = peek(&zone->least_bucket_size),
		.size = peek(&zone->bucket_size),
		.most = peek(&zone->most_bucket_size),
		.item_bytes = zone->size,
		.has_grown = peek(&zone->grown_bytes) != 0,
		.refills_rarely = this_thread.refills_rarely,
		.under_pressure = peek(&zone_growth_suspended) };
}

void
zone_forget_growth(struct uma_zone *zone)
{
	tally(&all_grown_bytes, -atomic_exchange(&zone->grown_bytes, 0));
}

static void
set_sizes(struct uma_zone *zone, size_t least, size_t size, size_t most)
{
	zone_forget_growth(zone);
	poke(&zone->least_bucket_size, (unsigned)min_size(least, most));
	poke(&zone->bucket_size, (unsigned)min_size(size, most));
	poke(&zone->most_bucket_size, (unsigned)most);
}

/* Half of `items` goes to the CPUs' buckets, and the rest to the bucket cache. */
static size_t
share_out(struct uma_zone *zone, size_t items, size_t most)
{
	unsigned domains = zone_domains(zone);
	size_t buckets = domains > 1 ? 3 * topology_cpus() + domains : 2 * topology_cpus();
	size_t size = min_size(items >= buckets ? max_size(items / buckets / 2, 1) : 0, most);

	poke(&zone->most_cached_items, items - buckets * size);
	return size;
}

static void
size_for_cache(struct uma_zone *zone, size_t items)
{
	size_t size = share_out(
	    zone, items, min_size(zone->policy.bucket_max_items, BUCKET_KERNEL_MAX_ITEMS));

	set_sizes(zone, peek(&zone->least_bucket_size), size, size);
}

void
zone_set_maxcache(struct uma_zone *zone, size_t items)
{
	size_for_cache(zone, items);
	poke(&zone->maxcache, items);
}

void
zone_fit_limit(struct uma_zone *zone, size_t items)
{
	const struct bucket_sizes first =
	    policy_first_sizes(&zone->policy, zone->size, peek(&zone->flags));

	set_sizes(zone, first.least, first.size, first.most);
	poke(&zone->most_cached_items, SIZE_MAX);
	poke(&zone->maxcache, SIZE_MAX);
	if (items != 0 && zone->policy.limit_sets_buckets)
		size_for_cache(zone, items);
	else if (items != 0)
		set_sizes(zone, peek(&zone->least_bucket_size), peek(&zone->bucket_size),
		    share_out(zone, items, peek(&zone->most_bucket_size)));
}

void
zone_refit(struct uma_zone *zone)
{
	size_t maxcache = peek(&zone->maxcache);

	zone_fit_limit(zone, peek(&zone->limit.max_items));
	if (maxcache != SIZE_MAX)
		zone_set_maxcache(zone, maxcache);
}

size_t
zone_empty_bucket_size(const struct uma_zone *zone, size_t previous)
{
	const struct bucket_sizes sizes = sizes_of(zone);

	return policy_empty_size(&sizes, previous);
}

size_t
zone_import_size(const struct uma_zone *zone, size_t held)
{
	const struct bucket_sizes sizes = sizes_of(zone);

	return zone->keg != NULL ? policy_import_size(&zone->policy, &sizes, held) : sizes.size;
}

/* A worthwhile request keeps buckets from ageing, even if pressure refuses it. */
static void
ask_to_grow(struct uma_zone *zone, const struct bucket_sizes *sizes, size_t size)
{
	if (!peek(&zone->had_traffic) && policy_counts_traffic(&zone->policy, sizes))
		poke(&zone->had_traffic, true);
	if (size != sizes->size)
		poke(&zone->bucket_size, (unsigned)size);
}

void
zone_grow_on_contention(struct uma_zone *zone)
{
	const struct bucket_sizes sizes = sizes_of(zone);

	ask_to_grow(zone, &sizes, policy_size_after_contention(&zone->policy, &sizes));
}

void
zone_grow_on_traffic(struct uma_zone *zone)
{
	const struct bucket_sizes sizes = sizes_of(zone);
	const size_t size = policy_size_after_traffic(&zone->policy, &sizes,
	    excess(policy_growth_budget(conf.keep_free, peek(&ledger.resident_bytes)),
		peek(&all_grown_bytes)));

	if (size != sizes.size) {
		tally(&all_grown_bytes, (size - sizes.size) * zone->size);
		tally(&zone->grown_bytes, (size - sizes.size) * zone->size);
	}
	ask_to_grow(zone, &sizes, size);
}

void
zone_shrink_buckets(struct uma_zone *zone, enum shrink how)
{
	unsigned size = peek(&zone->bucket_size), least = peek(&zone->least_bucket_size);

	if (size <= least)
		return;
	unsigned smaller = how == SHRINK_BY_HALF ? (size + least) / 2 : size - 1;
	size_t grown = atomic_exchange(&zone->grown_bytes, 0);
	size_t kept = min_size(grown, (smaller - least) * zone->size);

	tally(&zone->grown_bytes, kept);
	tally(&all_grown_bytes, kept - grown);
	poke(&zone->bucket_size, smaller);
}

void
zone_age_buckets(struct uma_zone *zone)
{
	/* A size above the least may also be the one that set_maxcache chose. */
	bool ages = zone->policy.age_buckets &&
	    (peek(&zone->grown_bytes) != 0 || peek(&zone->most_cached_items) == SIZE_MAX);

	if (ages && !atomic_exchange(&zone->had_traffic, false))
		zone_shrink_buckets(zone, SHRINK_BY_HALF);
}
