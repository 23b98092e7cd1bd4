/*
 * sizing.c: how many items a zone's buckets hold. Updates may race; any result is a valid size.
 */
#include "conf/conf.h"
#include "os/topology.h"
#include "zone/zone.h"

/*
 * What traffic may add to one bucket of every zone, together. A thread's fast path can fill those
 * buckets unseen, so this is what keeps a lone thread within keep_free.
 */
#define GROWTH_BUDGET_SHARE 3
/* Up to here a bucket costs too little to ask whether its thread is in a hurry. */
#define CHEAP_BUCKET_BYTES (16 * KIB)
/* An import may be this share of what its CPU holds, even beyond the bucket size up to a slab. */
#define RAMP_SHARE 4
#define RAMP_BYTES (64 * KIB)

_Atomic bool zone_growth_suspended;
THREAD_LOCAL bool zone_thread_at_leisure;
static _Atomic size_t all_grown_bytes;

static unsigned
kernel_bucket_size(size_t item_bytes)
{
	static const uint16_t largest_item[] = { 4096, 3072, 2048, 1024, 512, 256, 128, 64 };
	unsigned classes = 0;

	while (classes < COUNT_OF(largest_item) && item_bytes <= largest_item[classes])
		classes++;
	return classes > 0 ? bucket_class_items(classes - 1) : 1;
}

/* The largest size up to `items` that fills a bucket of some class, but at least 1. */
static unsigned
whole_bucket(size_t items)
{
	unsigned size_class = bucket_class_for(min_size(items, BUCKET_MAX_ITEMS));

	if (bucket_class_items(size_class) <= items)
		return bucket_class_items(size_class);
	return size_class > 0 ? bucket_class_items(size_class - 1) : 1;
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

static void
size_by_policy(struct uma_zone *zone)
{
	const struct uma_policy *policy = &zone->policy;
	size_t most = zone_has(zone, UMA_ZONE_NOBUCKET) ? 0 : policy->bucket_max_items;
	size_t start = kernel_bucket_size(zone->size);

	if (policy->bucket_start_bytes != 0)
		start = whole_bucket(
		    min_size(policy->bucket_start_bytes / zone->size, BUCKET_KERNEL_MAX_ITEMS));
	if (zone_has(zone, UMA_ZONE_MAXBUCKET))
		start = most = min_size(most, BUCKET_KERNEL_MAX_ITEMS);
	else if (policy->bucket_max_bytes != 0)
		most = min_size(most, max_size(policy->bucket_max_bytes / zone->size, 1));
	set_sizes(zone, start, start, most);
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

void
zone_set_maxcache(struct uma_zone *zone, size_t items)
{
	size_t size = share_out(
	    zone, items, min_size(zone->policy.bucket_max_items, BUCKET_KERNEL_MAX_ITEMS));

	set_sizes(zone, peek(&zone->least_bucket_size), size, size);
	poke(&zone->maxcache, items);
}

void
zone_fit_limit(struct uma_zone *zone, size_t items)
{
	size_by_policy(zone);
	poke(&zone->most_cached_items, SIZE_MAX);
	poke(&zone->maxcache, SIZE_MAX);
	if (items == 0)
		return;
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

/* What traffic has added is for each CPU to earn, or every thread would pay for the busiest. */
static size_t
unearned_size(const struct uma_zone *zone)
{
	size_t size = peek(&zone->bucket_size);

	return peek(&zone->grown_bytes) != 0 ? min_size(peek(&zone->least_bucket_size), size)
					     : size;
}

size_t
zone_empty_bucket_size(const struct uma_zone *zone, size_t previous)
{
	return max_size(clamp_size(2 * previous, unearned_size(zone), peek(&zone->bucket_size)), 1);
}

/* Large buckets suit items that circulate. Fresh ones are wanted in step with the CPU's own use. */
size_t
zone_import_size(const struct uma_zone *zone, size_t held)
{
	size_t size = peek(&zone->bucket_size);

	if (!zone->policy.grow_on_traffic || zone->keg == NULL)
		return size;
	size_t least = unearned_size(zone);
	size_t most = peek(&zone_growth_suspended) ? size : max_size(size, RAMP_BYTES / zone->size);

	return max_size(min_size(whole_bucket(min_size(held / RAMP_SHARE, most)),
			    peek(&zone->most_bucket_size)),
	    least);
}

/* A worthwhile request keeps buckets from ageing, even if pressure refuses it. */
static bool
ask_to_grow(struct uma_zone *zone, unsigned size)
{
	if (zone_thread_at_leisure && size * zone->size >= CHEAP_BUCKET_BYTES)
		return false;
	if (!peek(&zone->had_traffic))
		poke(&zone->had_traffic, true);
	return !peek(&zone_growth_suspended);
}

/* In time even the rarest contention reaches any size, so only the kernel's policy takes it all. */
void
zone_grow_on_contention(struct uma_zone *zone)
{
	unsigned size = peek(&zone->bucket_size);

	if (zone->policy.grow_on_traffic && !ask_to_grow(zone, size))
		return;
	if (zone->policy.grow_on_contention && size < peek(&zone->most_bucket_size))
		poke(&zone->bucket_size, size + 1);
}

void
zone_grow_on_traffic(struct uma_zone *zone)
{
	unsigned size = peek(&zone->bucket_size), most = peek(&zone->most_bucket_size);

	if (!zone->policy.grow_on_traffic || !ask_to_grow(zone, size) || size >= most)
		return;
	unsigned larger = (unsigned)min_size(bucket_class_items(bucket_class_for(size + 1)), most);
	size_t bytes = (larger - size) * zone->size;

	if (peek(&all_grown_bytes) + bytes > conf.keep_free / GROWTH_BUDGET_SHARE)
		return;
	tally(&all_grown_bytes, bytes);
	tally(&zone->grown_bytes, bytes);
	poke(&zone->bucket_size, larger);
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
	bool ages = peek(&zone->grown_bytes) != 0 ||
	    (zone->policy.grow_on_traffic && peek(&zone->most_cached_items) == SIZE_MAX);

	if (ages && !atomic_exchange(&zone->had_traffic, false))
		zone_shrink_buckets(zone, SHRINK_BY_HALF);
}
