/*
 * buckets.c: how many items a zone's buckets hold, and how many buckets it caches.
 */
#include <uma/uma.h>

#include "policy/policy.h"

/* Small blocks that are sorted back into their slabs come out again as neighbours: lua/trees. */
struct policy
policy_for_class(struct policy policy, const struct heap_policy *heap, size_t item_bytes)
{
	policy.bucket_start_bytes = heap->malloc_start_bytes;
	if (item_bytes < LEAST_UNSORTED_BYTES)
		policy.cached_per_cpu = heap->malloc_cached_buckets;
	return policy;
}

/* A size of 0 is the kernel's rule, and stays. */
struct policy
policy_for_bucket_zones(struct policy policy, const struct heap_policy *heap)
{
	policy.grow_on_traffic = policy.pace_growth = policy.age_buckets = false;
	policy.prefer_large_buckets = policy.ramp_imports = false;
	policy.earn_cache = false;
	policy.bucket_max_items = min_size(policy.bucket_max_items, BUCKET_KERNEL_MAX_ITEMS);
	policy.bucket_start_bytes = min_size(heap->malloc_start_bytes, BUCKET_ZONE_START_BYTES);
	policy.bucket_max_bytes = min_size(policy.bucket_max_bytes, BUCKET_ZONE_MAX_BYTES);
	return policy;
}

static size_t
kernel_bucket_size(size_t item_bytes)
{
	static const uint16_t largest_item[] = { 4096, 3072, 2048, 1024, 512, 256, 128, 64 };
	unsigned classes = 0;

	while (classes < COUNT_OF(largest_item) && item_bytes <= largest_item[classes])
		classes++;
	return classes > 0 ? bucket_class_items(classes - 1) : 1;
}

/* The largest size up to `items` that fills a bucket of some class, but at least 1. */
static size_t
whole_bucket(size_t items)
{
	unsigned size_class = bucket_class_for(min_size(items, BUCKET_MAX_ITEMS));

	if (bucket_class_items(size_class) <= items)
		return bucket_class_items(size_class);
	return size_class > 0 ? bucket_class_items(size_class - 1) : 1;
}

struct bucket_sizes
policy_first_sizes(const struct policy *policy, size_t item_bytes, uint32_t flags)
{
	size_t most = flags & UMA_ZONE_NOBUCKET ? 0 : policy->bucket_max_items;
	size_t start = kernel_bucket_size(item_bytes);

	if (policy->bucket_start_bytes != 0)
		start = whole_bucket(
		    min_size(policy->bucket_start_bytes / item_bytes, BUCKET_KERNEL_MAX_ITEMS));
	if (flags & UMA_ZONE_MAXBUCKET)
		start = most = min_size(most, BUCKET_KERNEL_MAX_ITEMS);
	else if (policy->bucket_max_bytes != 0)
		most = min_size(most, max_size(policy->bucket_max_bytes / item_bytes, 1));
	start = min_size(start, most);
	return (struct bucket_sizes){ .least = start, .size = start, .most = most };
}

/* What traffic has added is for each CPU to earn, or every thread would pay for the busiest. */
static size_t
newcomer_size(const struct bucket_sizes *sizes)
{
	return sizes->has_grown ? min_size(sizes->least, sizes->size) : sizes->size;
}

size_t
policy_empty_size(const struct bucket_sizes *sizes, size_t previous)
{
	return max_size(clamp_size(2 * previous, newcomer_size(sizes), sizes->size), 1);
}

static bool
is_held_back(const struct policy *policy, const struct bucket_sizes *sizes)
{
	return sizes->under_pressure && policy->pressure_shrink;
}

/* Large buckets suit items that circulate. Fresh ones are wanted in step with the CPU's own use. */
size_t
policy_import_size(const struct policy *policy, const struct bucket_sizes *sizes, size_t held)
{
	if (!policy->ramp_imports)
		return sizes->size;
	size_t most =
	    max_size(sizes->size, is_held_back(policy, sizes) ? 0 : RAMP_BYTES / sizes->item_bytes);

	return max_size(min_size(whole_bucket(min_size(held / RAMP_SHARE, most)), sizes->most),
	    newcomer_size(sizes));
}

size_t
policy_import_from_one_slab(size_t wanted, size_t free_items, size_t slab_items)
{
	return min_size(wanted, free_items != 0 ? free_items : slab_items);
}

bool
policy_refills_are_rare(uint64_t refills, uint64_t elapsed_us)
{
	return refills < WARM_UP_REFILLS || elapsed_us > REFILLS_PER_PACE * RARE_REFILL_US;
}

bool
policy_counts_traffic(const struct policy *policy, const struct bucket_sizes *sizes)
{
	return !policy->pace_growth || !sizes->refills_rarely ||
	    sizes->size * sizes->item_bytes < CHEAP_BUCKET_BYTES;
}

/* In time even the rarest contention reaches any size, unless growth is paced. */
size_t
policy_size_after_contention(const struct policy *policy, const struct bucket_sizes *sizes)
{
	return sizes->size +
	    (policy->grow_on_contention && sizes->size < sizes->most &&
		policy_counts_traffic(policy, sizes) &&
		!(policy->pace_growth && is_held_back(policy, sizes)));
}

size_t
policy_growth_budget(size_t keep_free, size_t heap_bytes)
{
	return min_size(max_size(heap_bytes / GROWTH_HEAP_SHARE, LEAST_GROWTH_BUDGET_BYTES),
	    keep_free / GROWTH_BUDGET_SHARE);
}

size_t
policy_size_after_traffic(
    const struct policy *policy, const struct bucket_sizes *sizes, size_t budget_bytes)
{
	if (!policy->grow_on_traffic || sizes->size >= sizes->most ||
	    !policy_counts_traffic(policy, sizes) || is_held_back(policy, sizes))
		return sizes->size;
	size_t next = min_size(bucket_class_items(bucket_class_for(sizes->size + 1)), sizes->most);

	return (next - sizes->size) * sizes->item_bytes <= budget_bytes ? next : sizes->size;
}

bool
policy_admits(const struct policy *policy, const struct cache_load *load)
{
	const size_t buckets = policy->cached_buckets * load->groups;
	const size_t per_cpu = policy->cached_per_cpu * max_size(load->cpus, 1);
	const size_t bytes = policy->cached_bytes * load->groups;

	return load->items <= load->earned_items ||
	    ((buckets == 0 || load->buckets < buckets) &&
		(per_cpu == 0 || load->buckets < per_cpu) &&
		(bytes == 0 || load->items * load->item_bytes <= bytes));
}

bool
policy_earns_cache(const struct policy *policy, size_t item_bytes)
{
	return policy->earn_cache && item_bytes >= LEAST_UNSORTED_BYTES;
}
