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
a_scrambled_heap_that_overflows_is_mostly_sorted(void)
{
	uma_zone_t zone = zone_after_random_frees(MANY);

	assert_in_range(zone_named("nodes").bucket_items, FEW, MANY / 4);
	assert_in_range(percent_in_order(zone), 75, 100);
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

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(a_scrambled_heap_that_overflows_is_mostly_sorted, ""),
		POLICY_TEST(without_a_bound_it_stays_scrambled, "cached_buckets=0,cached_bytes=0"),
		POLICY_TEST(scrambled_items_that_fit_are_cached, ""),
	};

	return RUN_TESTS(tests);
}
