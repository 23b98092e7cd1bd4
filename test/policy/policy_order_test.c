/*
 * policy_order_test.c: when freed items are sorted through their slabs, and when they are cached.
 */
#include "support/policy.h"
#include "support/random.h"

#define SIZE 64
#define MANY 200000 /* Several times what the bucket cache holds. */
#define FEW 8000

static void *items[MANY];

static void
free_at_random(uma_zone_t zone, size_t count)
{
	struct random random = random_start();

	for (; count > 0; count--) {
		size_t chosen = random_below(&random, count);

		uma_zfree(zone, items[chosen]);
		items[chosen] = items[count - 1];
	}
}

static uma_zone_t
zone_after_random_frees(size_t count)
{
	uma_zone_t zone = plain_zone("nodes", SIZE);

	allocate_each(zone, items, count, M_WAITOK);
	free_at_random(zone, count);
	return zone;
}

/* Of many new items, the percentage that lie on the page of the one before. */
static size_t
percent_in_order(uma_zone_t zone)
{
	size_t near = 0;

	allocate_each(zone, items, MANY, M_WAITOK);
	for (size_t i = 1; i < MANY; i++)
		near += ((uintptr_t)items[i] ^ (uintptr_t)items[i - 1]) < 4 * KIB;
	return near * 100 / MANY;
}

static void
a_scrambled_heap_that_overflows_is_sorted_whole(void)
{
	uma_zone_t zone = zone_after_random_frees(MANY);

	assert_int_equal(zone_named("nodes").bucket_items, 0);
	assert_in_range(percent_in_order(zone), 95, 100);
}

static void
without_a_bound_it_stays_scrambled(void)
{
	assert_in_range(percent_in_order(zone_after_random_frees(MANY)), 0, 5);
}

static void
scrambled_items_that_fit_are_cached(void)
{
	zone_after_random_frees(FEW);
	assert_in_range(zone_named("nodes").bucket_items, FEW / 2, 2 * FEW);
}

static void
items_freed_in_order_evict_nothing(void)
{
	uma_zone_t zone = plain_zone("nodes", SIZE);

	allocate_each(zone, items, MANY, M_WAITOK);
	free_each(zone, items, MANY);
	assert_in_range(zone_named("nodes").bucket_items, FEW, MANY / 2);
}

/* The producer is in another group, so the consumer's bucket cache is not its own. */
static void
caching_resumes_once_any_cpu_asks_for_a_bucket(void)
{
	uma_vcpu_t consumer = new_cpu(), producer = NULL;
	uma_zone_t zone = plain_zone("nodes", SIZE);

	for (unsigned i = 0; i < 8; i++)
		producer = new_cpu();
	for (size_t count = MANY; count >= FEW; count /= MANY / FEW) {
		take_turn(producer);
		allocate_each(zone, items, count, M_WAITOK);
		take_turn(consumer);
		free_at_random(zone, count);
		assert_int_equal(zone_named("nodes").bucket_items == 0, count == MANY);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(a_scrambled_heap_that_overflows_is_sorted_whole, ""),
		POLICY_TEST(without_a_bound_it_stays_scrambled, "cached_buckets=0,cached_bytes=0"),
		POLICY_TEST(scrambled_items_that_fit_are_cached, ""),
		POLICY_TEST(items_freed_in_order_evict_nothing, ""),
		POLICY_TEST(caching_resumes_once_any_cpu_asks_for_a_bucket, "cpus=16"),
	};

	return RUN_TESTS(tests);
}
