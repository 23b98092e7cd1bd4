/*
 * zone_test.c: items, batches, buckets, and many zones at once.
 */
#include <uma/pressure.h>

#include "support/zone.h"

static void
check_items_are_apart(size_t size, size_t align, size_t count)
{
	uma_zone_t zone = uma_zcreate("apart", size, NULL, NULL, NULL, NULL, (int)align - 1, 0);
	void *items[600];

	allocate_each(zone, items, count, M_WAITOK);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal((uintptr_t)items[i] % align, 0);
		memset(items[i], (unsigned char)i, size);
	}
	for (size_t i = 0; i < count; i++)
		assert_true(block_is_filled(items[i], size, (unsigned char)i));
	free_each(zone, items, count);
	uma_zdestroy(zone);
}

static void
live_items_are_aligned_and_never_overlap(void)
{
	static const size_t sizes[] = { 1, 7, 8, 24, 100, 1500, 2200, 4096, 4097, 9216, 70000 };

	for (size_t i = 0; i < LENGTH(sizes); i++)
		for (size_t align = 1; align <= PAGE; align *= 4)
			check_items_are_apart(sizes[i], align, sizes[i] < PAGE ? 600 : 20);
}

static void
alignment_may_exceed_a_page(void)
{
	for (size_t align = 8 * KIB; align <= 32 * MIB; align *= 8) {
		check_items_are_apart(100, align, 3);
		check_items_are_apart(100000, align, 3);
	}
}

static void
items_may_be_as_large_as_a_gibibyte(void)
{
	static const size_t sizes[] = { MIB + 1, 33 * MIB, GIB - 1, GIB };

	for (size_t i = 0; i < LENGTH(sizes); i++) {
		uma_zone_t zone = plain_zone("huge", sizes[i]);
		char *first = uma_zalloc(zone, M_WAITOK), *second = uma_zalloc(zone, M_WAITOK);

		assert_true((size_t)labs(first - second) >= sizes[i]);
		assert_int_equal(first[0]++ + first[sizes[i] - 1]++ + second[sizes[i] - 1]++, 0);
		uma_zfree(zone, first);
		uma_zfree(zone, second);
		uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
		assert_int_equal(uma_zone_memory(zone), 0);
		uma_zdestroy(zone);
	}
}

static void
cached_item_keeps_its_contents_across_a_free(void)
{
	uma_zone_t zone = plain_zone("kept", 64);
	void *item = memset(uma_zalloc(zone, M_WAITOK), 0x5a, 64);

	uma_zfree(zone, item);
	assert_ptr_equal(uma_zalloc(zone, M_NOWAIT), item);
	assert_true(block_is_filled(item, 64, 0x5a));
}

static void
batches_of_any_length_give_distinct_items(void)
{
	static void *items[5000];
	struct random random = random_start();
	uma_zone_t zone = plain_zone("batch", 48);

	assert_int_equal(uma_zalloc_batch(zone, items, 0, M_WAITOK), 0);
	uma_zfree_batch(zone, items, 0);
	for (unsigned round = 0; round < 300; round++) {
		size_t count = 1 + random_below(&random, round % 3 == 0 ? LENGTH(items) : 64);
		size_t part = random_below(&random, count);

		assert_int_equal(uma_zalloc_batch(zone, items, count, M_NOWAIT), count);
		assert_int_equal(uma_zone_get_cur(zone), count);
		for (size_t i = 0; i < count; i++)
			claim(items[i]);
		for (size_t i = 0; i < count; i++)
			unclaim(items[i]);
		uma_zfree_batch(zone, items, part);
		uma_zfree_batch(zone, items + part, count - part);
	}
	assert_int_equal(uma_zone_get_cur(zone), 0);
	uma_zdestroy(zone);
}

static void
batch_honours_m_zero(void)
{
	uma_zone_t zone = plain_zone("batch", 40);
	void *items[32];

	for (unsigned round = 0; round < 2; round++) {
		assert_int_equal(uma_zalloc_batch(zone, items, 32, M_WAITOK | M_ZERO), 32);
		for (size_t i = 0; i < 32; i++) {
			assert_true(block_is_filled(items[i], 40, 0));
			memset(items[i], 1, 40);
		}
		uma_zfree_batch(zone, items, 32);
	}
}

static void
first_bucket_size_follows_the_item_size(void)
{
	static const unsigned table[][2] = { { 64, 254 }, { 65, 126 }, { 256, 62 }, { 512, 30 },
		{ 1024, 16 }, { 2048, 8 }, { 3072, 4 }, { 4096, 2 }, { 4097, 1 } };

	for (size_t i = 0; i < LENGTH(table); i++)
		assert_int_equal(stats_of(flagged_zone(table[i][0], 0)).bucket_size, table[i][1]);
}

static void
maxbucket_starts_at_254_and_never_shrinks(void)
{
	uma_zone_t zone = flagged_zone(4097, UMA_ZONE_MAXBUCKET);

	burst(zone, 1);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(stats_of(zone).bucket_size, 254);
}

static void
one_allocation_imports_one_bucket(void)
{
	skip_with_larger_pages();
	uma_zone_t zone = plain_zone("one", 64);

	assert_non_null(uma_zalloc(zone, M_WAITOK));
	struct uma_zone_stats stats = stats_of(zone);

	assert_int_equal(stats.pages, 5);
	assert_int_equal(stats.used, 1);
	assert_int_equal(stats.cpu_items, 253);
	assert_int_equal(stats.free, 314);
	assert_int_equal(stats.requests, 1);
}

static void
only_contention_grows_buckets(void)
{
	uma_zone_t zone = plain_zone("grown", 4096);
	uma_vcpu_t first = new_cpu(), second = new_cpu();
	void *items[2000];

	take_turn(first);
	burst(zone, 100);
	take_turn(second);
	burst(zone, 100);
	assert_int_equal(stats_of(zone).bucket_size, 2);
	for (unsigned i = 0; i < 600; i++) {
		struct uma_zone_stats stats = stats_of(zone);
		uint64_t grown = 2 + stats.zone_lock.contentions;

		assert_int_equal(stats.bucket_size, grown < 254 ? grown : 254);
		take_turn(i % 2 == 0 ? first : second);
		allocate_each(zone, items, 100 + 3 * i, M_WAITOK);
		take_crowded_turn(i % 2 == 0 ? second : first);
		free_each(zone, items, 100 + 3 * i);
		take_turn(i % 2 == 0 ? first : second);
		burst(zone, 100 + 3 * i);
	}
	assert_int_equal(stats_of(zone).bucket_size, 254);
}

static void
bucketdisable_moves_items_singly(void)
{
	uma_zone_t zone = plain_zone("single", 64);

	uma_set_bucketdisable(true);
	burst(zone, 100);
	assert_int_equal(stats_of(zone).cpu_items + stats_of(zone).bucket_items, 0);
	assert_int_equal(stats_of(zone).frees, 100);
	assert_int_equal(zone_named("256 Bucket").requests, 0);
	uma_set_bucketdisable(false);
	burst(zone, 100);
	assert_int_not_equal(zone_named("256 Bucket").requests, 0);
}

static void
used_and_free_add_up_over_a_keg(void)
{
	uma_zone_t primary = plain_zone("a b", 200);
	uma_zone_t secondary = uma_zsecond_create("a b", NULL, NULL, NULL, NULL, primary);
	void *items[1000];

	allocate_each(primary, items, 1000, M_WAITOK);
	free_each(primary, items, 700);
	allocate_each(secondary, items, 300, M_WAITOK);
	free_each(secondary, items, 100);
	struct uma_zone_stats one = stats_of(primary), two = stats_of(secondary);

	assert_int_equal(one.used, 300);
	assert_int_equal(two.used, 200);
	assert_int_equal(
	    one.used + one.free + two.used + two.free, one.pages / one.ppera * one.ipers);
}

static void
name_is_copied_and_cut_between_characters(void)
{
	char name[100];

	memset(name, 'x', 62);
	memcpy(name + 62, "\xc3\xa9 and more", 12);
	uma_zone_t zone = plain_zone(name, 8);

	name[0] = 'y';
	assert_int_equal(strlen(stats_of(zone).name), 62);
	assert_int_equal(stats_of(zone).name[0], 'x');
}

static void
threads_pay_only_for_the_zones_they_use(void)
{
	static uma_zone_t zones[10000];
	struct crowd crowd;

	for (size_t i = 0; i < LENGTH(zones); i++) {
		zones[i] = flagged_zone(2048 + i % 100, 0);
		burst(zones[i], 1);
	}
	size_t before = rss_bytes();

	crowd_gather(&crowd, CROWD_MOST, cache_some, zones[LENGTH(zones) - 1]);
	/* A cache of 64 bytes for each zone would be 625 KiB a thread. */
	if (!SANITIZER_HAS_SHADOW && !IS_EMULATED())
		assert_true(rss_bytes() < before + CROWD_MOST * 200 * KIB);
	crowd_dismiss(&crowd);
	for (size_t i = 0; i < LENGTH(zones); i++)
		uma_zdestroy(zones[i]);
}

static void
new_zone_inherits_nothing_from_a_destroyed_one(void)
{
	uma_zone_t zone = plain_zone("old", 64);
	uma_vcpu_t cpu = new_cpu();

	for (unsigned i = 0; i < 100000; i++)
		uma_zdestroy(plain_zone("brief", 8));
	take_turn(cpu);
	burst(zone, 10);
	take_turn(NULL);
	uma_zdestroy(zone);
	zone = plain_zone("new", 1000);
	assert_int_equal(stats_of(zone).requests + stats_of(zone).free, 0);
	take_turn(cpu);
	burst(zone, 1);
	assert_int_not_equal(uma_zone_memory(zone), 0);
}

static void
destroy_with_a_live_item(void *unused)
{
	uma_zone_t zone = flagged_zone(64, UMA_ZONE_CONTIG);
	void *item = memset(uma_zalloc(zone, M_WAITOK), 7, 64);

	(void)unused;
	uma_zdestroy(zone);
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	REQUIRE(block_is_filled(item, 64, 7));
}

static void
destroy_reports_live_items_and_leaves_them_readable(NO_STATE)
{
	assert_child_succeeds(destroy_with_a_live_item, NULL,
	    "Freed UMA keg (test) was not empty (1 items).  Lost 1 pages of memory.\n");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(live_items_are_aligned_and_never_overlap, DEFAULTS),
		POLICY_TEST(live_items_are_aligned_and_never_overlap, FREEBSD),
		POLICY_TEST(alignment_may_exceed_a_page, DEFAULTS),
		POLICY_TEST(items_may_be_as_large_as_a_gibibyte, DEFAULTS),
		POLICY_TEST(cached_item_keeps_its_contents_across_a_free, DEFAULTS),
		POLICY_TEST(batches_of_any_length_give_distinct_items, DEFAULTS),
		POLICY_TEST(batch_honours_m_zero, DEFAULTS),
		POLICY_TEST(first_bucket_size_follows_the_item_size, DEFAULTS),
		POLICY_TEST(maxbucket_starts_at_254_and_never_shrinks, DEFAULTS),
		POLICY_TEST(one_allocation_imports_one_bucket, FREEBSD),
		POLICY_TEST(only_contention_grows_buckets, FREEBSD),
		POLICY_TEST(bucketdisable_moves_items_singly, FREEBSD),
		POLICY_TEST(used_and_free_add_up_over_a_keg, DEFAULTS),
		POLICY_TEST(name_is_copied_and_cut_between_characters, DEFAULTS),
		POLICY_TEST(threads_pay_only_for_the_zones_they_use, DEFAULTS),
		POLICY_TEST(new_zone_inherits_nothing_from_a_destroyed_one, DEFAULTS),
		cmocka_unit_test(destroy_reports_live_items_and_leaves_them_readable),
	};

	return RUN_TESTS(tests);
}
