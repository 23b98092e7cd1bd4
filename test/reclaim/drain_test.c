/*
 * drain_test.c: the three reclaim requests, the working set, and virtual CPUs' caches.
 */
#include "support/zone.h"

#include <unistd.h>

#define KERNEL_TICK_MS 20000

static void
drain_spares_cpu_caches_and_drain_cpu_empties_idle_threads(void)
{
	skip_without_membarrier();
	uma_zone_t zone = flagged_zone(64, 0);
	struct crowd crowd;

	crowd_gather(&crowd, 8, cache_some, zone);
	burst(zone, 5000);
	struct uma_zone_stats before = stats_of(zone);

	assert_int_not_equal(before.bucket_items, 0);
	uma_reclaim(UMA_RECLAIM_DRAIN);
	assert_int_equal(stats_of(zone).bucket_items, 0);
	assert_int_equal(stats_of(zone).cpu_items, before.cpu_items);
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(stats_of(zone).pages + stats_of(zone).free, 0);
	crowd_dismiss(&crowd);
	assert_int_equal(stats_of(zone).frees, 5000 + 8 * 5);
	uma_zdestroy(zone);
}

static atomic_bool stop;
static atomic_uint rounds;

static void *
churn(void *zone)
{
	void *items[300];

	for (size_t count = 1; !stop; count = count * 7 % 293, rounds++) {
		if (count % 2 == 0)
			REQUIRE(uma_zalloc_batch(zone, items, count, M_WAITOK) == count);
		else
			REQUIRE(allocate_all(zone, items, count, M_WAITOK) == count);
		for (size_t i = 0; i < count; i++)
			claim(items[i]);
		for (size_t i = 0; i < count; i++)
			unclaim(items[i]);
		if (count % 3 == 0)
			uma_zfree_batch(zone, items, count);
		else
			free_each(zone, items, count);
	}
	return NULL;
}

static void
drain_cpu_loses_and_duplicates_nothing_of_busy_threads(NO_STATE)
{
	uma_zone_t zone = flagged_zone(64, 0);
	pthread_t threads[3];

	for (size_t i = 0; i < LENGTH(threads); i++)
		threads[i] = start_thread(churn, zone);
	for (unsigned i = 0; i < 2000 || rounds < 5000; i++) {
		if (i % 2 == 0)
			uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
		else
			uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	}
	stop = true;
	for (size_t i = 0; i < LENGTH(threads); i++)
		join_thread(threads[i]);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(stats_of(zone).requests, stats_of(zone).frees);
	assert_int_equal(uma_zone_memory(zone), 0);
	uma_zdestroy(zone);
}

static atomic_bool zfini_began;

static void
slow_zfini(void *item, int size)
{
	(void)item, (void)size;
	if (!atomic_exchange(&zfini_began, true))
		usleep(50000);
}

static void
a_reclaim_waits_for_items_that_the_helper_is_releasing(void)
{
	skip_without_membarrier();
	uma_zone_t zone = flagged_zone(64, 0), other = flagged_zone(64, 0);
	struct crowd crowd;

	uma_zone_set_zfini(zone, slow_zfini);
	crowd_gather(&crowd, 1, cache_some, other);
	burst(zone, 100);
	uma_reclaim_wakeup();
	/* Where no helper can run, the request was served inside that call. */
	while (!zfini_began)
		usleep(100);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(uma_zone_memory(zone), 0);
	crowd_dismiss(&crowd);
}

static void
never_called(void *item, int size)
{
	fail_msg("fini ran on %p of %d bytes", item, size);
}

static void
nofree_zone_keeps_its_slabs(void)
{
	uma_zone_t zone =
	    uma_zcreate("kept", 64, NULL, NULL, NULL, never_called, 0, UMA_ZONE_NOFREE);

	burst(zone, 5000);
	size_t bytes = uma_zone_memory(zone);

	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	assert_true(bytes > 0 && uma_zone_memory(zone) == bytes);
	uma_zdestroy(zone);
}

static void
only_its_own_reclaim_reaches_an_unmanaged_zone(void)
{
	uma_zone_t zone = flagged_zone(64, UMA_ZONE_UNMANAGED);

	burst(zone, 5000);
	size_t bytes = uma_zone_memory(zone);

	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	uma_clock_step(60000);
	assert_true(bytes > 0 && uma_zone_memory(zone) == bytes);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(uma_zone_memory(zone), 0);
}

static void
notrim_zone_is_drained_but_not_trimmed(void)
{
	uma_zone_t zone = flagged_zone(64, UMA_ZONE_NOTRIM);

	burst(zone, 5000);
	uint64_t cached = stats_of(zone).bucket_items;

	for (unsigned i = 0; i < 10; i++)
		uma_reclaim(UMA_RECLAIM_TRIM);
	uma_clock_step(60000);
	assert_true(cached > 0 && stats_of(zone).bucket_items == cached);
	uma_reclaim(UMA_RECLAIM_DRAIN);
	assert_int_equal(stats_of(zone).bucket_items, 0);
}

static void
each_trim_cuts_to_a_smaller_working_set(void)
{
	static const uint64_t table[][2] = { { 6076, 6200 }, { 4650, 4650 }, { 3534, 3487 },
		{ 2666, 2615 } };
	uma_zone_t zone = flagged_zone(256, 0);

	burst(zone, 6200);
	assert_int_equal(stats_of(zone).bucket_items, 6076);
	for (size_t i = 0; i < LENGTH(table); i++) {
		uma_zone_reclaim(zone, UMA_RECLAIM_TRIM);
		assert_int_equal(stats_of(zone).bucket_items, table[i][0]);
		assert_int_equal(stats_of(zone).domains[0].wss, table[i][1]);
	}
}

static void
kernel_timer_first_trims_after_a_quarter_of_an_hour(void)
{
	uma_zone_t zone = flagged_zone(256, 0);
	unsigned ticks = 0;

	burst(zone, 6200);
	for (; ticks < 100 && stats_of(zone).bucket_items == 6076; ticks++)
		uma_clock_step(KERNEL_TICK_MS);
	assert_int_equal(ticks, 47);
	assert_int_equal(stats_of(zone).bucket_items, 5890);
}

static void
reclaim_shrinks_buckets_but_not_below_their_start(void)
{
	uma_zone_t zone = flagged_zone(512, 0);

	uma_zone_set_maxcache(zone, 800);
	assert_int_equal(stats_of(zone).bucket_size, 100);
	uma_zone_reclaim(zone, UMA_RECLAIM_TRIM);
	assert_int_equal(stats_of(zone).bucket_size, 99);
	uma_zone_set_maxcache(zone, 800);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(stats_of(zone).bucket_size, 64);
	for (unsigned i = 0; i < 20; i++)
		uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(stats_of(zone).bucket_size, 30);
}

static void
soft_limit_fails_nothing_and_reclaims_once_a_second(void)
{
	uma_zone_t zone = flagged_zone(MIB, 0);
	void *items[10];

	uma_set_limit(1);
	assert_int_equal(uma_limit(), 1);
	for (unsigned second = 1; second <= 3; second++) {
		allocate_each(zone, items, 10, M_NOWAIT);
		uma_clock_step(second == 1 ? 0 : 1000);
		assert_int_equal(heap_now().worker_runs, second);
	}
	assert_true(uma_size() >= 30 * MIB);
	assert_int_equal(uma_avail(), 1 - (long)uma_size());
}

static void
each_virtual_cpu_has_its_own_cache(void)
{
	uma_zone_t zone = flagged_zone(64, 0);
	uma_vcpu_t first = new_cpu(), second = new_cpu();

	assert_int_not_equal(uma_vcpu_id(first), uma_vcpu_id(second));
	assert_null(uma_vcpu_bind(first));
	void *item = uma_zalloc(zone, M_WAITOK);

	uma_zfree(zone, item);
	assert_ptr_equal(uma_vcpu_bind(second), first);
	assert_ptr_not_equal(uma_zalloc(zone, M_WAITOK), item);
	uma_vcpu_bind(first);
	assert_ptr_equal(uma_zalloc(zone, M_WAITOK), item);
	uma_vcpu_bind(NULL);
	uma_vcpu_destroy(first);
	uma_vcpu_destroy(second);
	assert_int_equal(stats_of(zone).cpu_items, 0);
	assert_int_equal(stats_of(zone).used, 2);
}

static void
exiting_threads_hand_back_their_items_and_virtual_cpus(void)
{
	uma_zone_t zone = flagged_zone(64, 0);
	uint32_t vcpus = heap_now().vcpus;
	struct crowd crowd;

	for (unsigned i = 0; i < 50; i++) {
		crowd_race(&crowd, 4, cache_some, zone);
		crowd_dismiss(&crowd);
	}
	assert_int_equal(heap_now().vcpus, vcpus);
	assert_int_equal(stats_of(zone).cpu_items, 0);
	assert_int_equal(stats_of(zone).requests, 50 * 4 * 5);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(drain_spares_cpu_caches_and_drain_cpu_empties_idle_threads, DEFAULTS),
		POLICY_TEST(nofree_zone_keeps_its_slabs, DEFAULTS),
		POLICY_TEST(only_its_own_reclaim_reaches_an_unmanaged_zone, DEFAULTS),
		POLICY_TEST(notrim_zone_is_drained_but_not_trimmed, DEFAULTS),
		POLICY_TEST(each_trim_cuts_to_a_smaller_working_set, FREEBSD),
		POLICY_TEST(kernel_timer_first_trims_after_a_quarter_of_an_hour, FREEBSD),
		POLICY_TEST(reclaim_shrinks_buckets_but_not_below_their_start, FREEBSD),
		POLICY_TEST(soft_limit_fails_nothing_and_reclaims_once_a_second, DEFAULTS),
		POLICY_TEST(each_virtual_cpu_has_its_own_cache, DEFAULTS),
		POLICY_TEST(exiting_threads_hand_back_their_items_and_virtual_cpus, DEFAULTS),
		CHILD_TEST(a_reclaim_waits_for_items_that_the_helper_is_releasing),
		cmocka_unit_test(drain_cpu_loses_and_duplicates_nothing_of_busy_threads),
	};

	return RUN_TESTS(tests);
}
