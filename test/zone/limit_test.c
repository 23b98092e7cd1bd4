/*
 * limit_test.c: a zone refuses only when its limit's worth of items is in callers' hands.
 */
#include "support/zone.h"

#define THREADS 4
#define LIMIT 200

static uma_zone_t
limited_zone(int limit)
{
	uma_zone_t zone = flagged_zone(64, 0);

	assert_int_equal(uma_zone_set_max(zone, limit), limit);
	return zone;
}

/* Also proves that no item is stranded. */
static void
check_limit_is_exact(uma_zone_t zone)
{
	void *items[LIMIT + 1];
	size_t count = allocate_all(zone, items, LENGTH(items), M_NOWAIT);

	assert_int_equal(count, uma_zone_get_max(zone));
	free_each(zone, items, count);
}

static void
exactly_the_limit_can_be_allocated(NO_STATE)
{
	uma_zone_t zone = limited_zone(100);
	void *items[150];

	check_limit_is_exact(zone);
	assert_int_equal(stats_of(zone).fails, 1);
	assert_int_equal(uma_zalloc_batch(zone, items, 150, M_WAITOK), 100);
	assert_false(uma_zone_exhausted(zone));
	uma_zfree_batch(zone, items, 100);
	uma_zdestroy(zone);
}

static void
items_in_blocked_threads_caches_are_recalled(NO_STATE)
{
	uma_zone_t zone = limited_zone(LIMIT);
	struct crowd crowd;

	crowd_gather(&crowd, 8, cache_some, zone);
	check_limit_is_exact(zone);
	crowd_dismiss(&crowd);
	uma_zdestroy(zone);
}

static void
items_in_idle_virtual_cpus_are_recalled(void)
{
	uma_zone_t zone = limited_zone(LIMIT);

	for (unsigned i = 0; i < 24; i++) {
		take_turn(new_cpu());
		cache_some(zone);
	}
	check_limit_is_exact(zone);
}

static void
check_in_child(void *zone)
{
	check_limit_is_exact(zone);
}

static void
forked_child_recovers_what_lost_threads_cached(NO_STATE)
{
	uma_zone_t zone = limited_zone(LIMIT);
	struct crowd crowd;

	crowd_gather(&crowd, THREADS, cache_some, zone);
	assert_child_succeeds(check_in_child, zone, NULL);
	crowd_dismiss(&crowd);
	uma_zdestroy(zone);
}

static void *
wait_for_room(void *zone)
{
	uma_zwait(zone);
	return NULL;
}

static pthread_t
start_sleeper(uma_zone_t zone, void *(*body)(void *))
{
	uint64_t sleepers = stats_of(zone).sleepers;
	pthread_t thread = start_thread(body, zone);

	while (stats_of(zone).sleepers == sleepers)
		sched_yield();
	return thread;
}

static void
one_free_wakes_a_sleeper(NO_STATE)
{
	uma_zone_t zone = limited_zone(100);
	void *items[100];

	allocate_each(zone, items, 100, M_WAITOK);
	pthread_t sleeper = start_sleeper(zone, allocate_one);

	assert_true(uma_zone_exhausted(zone));
	assert_int_equal(stats_of(zone).sleeps, 1);
	uma_zfree(zone, items[0]);
	assert_non_null(items[0] = join_thread(sleeper));
	assert_false(uma_zone_exhausted(zone));
	sleeper = start_sleeper(zone, wait_for_room);
	uma_zfree(zone, items[99]);
	join_thread(sleeper);
	assert_int_equal(uma_zone_get_cur(zone), 99);
	free_each(zone, items, 99);
	uma_zdestroy(zone);
}

static void
raising_the_limit_wakes_sleepers_and_lowering_it_spares_live_items(NO_STATE)
{
	uma_zone_t zone = limited_zone(10);
	void *items[12];

	allocate_each(zone, items, 10, M_WAITOK);
	pthread_t first = start_sleeper(zone, allocate_one);
	pthread_t second = start_sleeper(zone, allocate_one);

	uma_zone_set_max(zone, 100);
	items[10] = join_thread(first);
	items[11] = join_thread(second);
	for (size_t i = 0; i < 12; i++)
		claim(items[i]);
	uma_zone_set_max(zone, 5);
	for (size_t i = 0; i < 12; i++) {
		if (i <= 7)
			assert_null(uma_zalloc(zone, M_NOWAIT));
		unclaim(items[i]);
		uma_zfree(zone, items[i]);
	}
	check_limit_is_exact(zone);
	uma_zdestroy(zone);
}

static struct {
	uma_zone_t zone;
	size_t most_held;
	int flags;
	atomic_int live;
} race;

static void *
compete(void *arg)
{
	void *items[LIMIT];

	for (unsigned round = 0; round < 3000; round++) {
		size_t count = 1 + random_below(arg, race.most_held);

		if (round % 2 == 0)
			REQUIRE(allocate_all(race.zone, items, count, race.flags) == count);
		else
			REQUIRE(uma_zalloc_batch(race.zone, items, count, race.flags) == count);
		REQUIRE(atomic_fetch_add(&race.live, (int)count) + (int)count <=
		    uma_zone_get_max(race.zone));
		for (size_t i = 0; i < count; i++)
			claim(items[i]);
		if (round % 16 == 0)
			sched_yield();
		for (size_t i = 0; i < count; i++)
			unclaim(items[i]);
		race.live -= (int)count;
		if (round % 3 == 0)
			uma_zfree_batch(race.zone, items, count);
		else
			free_each(race.zone, items, count);
	}
	return NULL;
}

static void
run_race(int limit, unsigned threads, size_t most_held, int flags)
{
	struct random random = random_start(), randoms[CROWD_MOST];
	pthread_t ids[CROWD_MOST];

	race.zone = limited_zone(limit);
	race.most_held = most_held;
	race.flags = flags;
	for (unsigned i = 0; i < threads; i++) {
		randoms[i] = random_split(&random);
		ids[i] = start_thread(compete, &randoms[i]);
	}
	for (unsigned i = 0; i < threads; i++) {
		assert_true(stats_of(race.zone).limit_items <= (uint64_t)limit);
		join_thread(ids[i]);
	}
	check_limit_is_exact(race.zone);
	uma_zdestroy(race.zone);
}

static void
busy_threads_within_their_shares_are_never_refused(NO_STATE)
{
	run_race(LIMIT, THREADS, LIMIT / THREADS, M_NOWAIT);
	run_race(48, 12, 4, M_NOWAIT);
}

static void
no_wake_up_is_lost(NO_STATE)
{
	run_race(1, THREADS, 1, M_WAITOK);
	run_race(8, 12, 1, M_WAITOK);
}

static void
repeated_failures_interrupt_other_threads_once(void)
{
	uma_zone_t zone = limited_zone(LIMIT);
	void *items[LIMIT];
	struct crowd crowd;

	crowd_gather(&crowd, 2, cache_some, zone);
	allocate_each(zone, items, LIMIT, M_NOWAIT);
	uint64_t barriers = heap_now().membarriers;

	assert_int_not_equal(barriers, 0);
	for (unsigned i = 0; i < 10000; i++)
		assert_null(uma_zalloc(zone, M_NOWAIT));
	assert_int_equal(heap_now().membarriers, barriers);
	crowd_dismiss(&crowd);
}

static void
caching_resumes_once_there_is_room(void)
{
	skip_without_membarrier();
	uma_zone_t zone = limited_zone(LIMIT);

	check_limit_is_exact(zone);
	for (unsigned i = 0; i < 1000; i++)
		burst(zone, 1);
	assert_int_not_equal(stats_of(zone).cpu_items, 0);
}

static void
maxcache_is_shared_between_cpus_and_the_zone(void)
{
	static const int table[][3] = { { 1008, 126, 504 }, { 7, 1, 3 }, { 3, 0, 3 } };

	for (size_t i = 0; i < LENGTH(table); i++) {
		uma_zone_t zone = flagged_zone(4096, 0);

		uma_zone_set_maxcache(zone, table[i][0]);
		assert_int_equal(stats_of(zone).bucket_size, table[i][1]);
		assert_int_equal(stats_of(zone).bucket_max, table[i][2]);
		burst(zone, 2000);
		assert_true(stats_of(zone).cpu_items + stats_of(zone).bucket_items <=
		    (uint64_t)table[i][0]);
	}
}

static int limit_hits;

/* It would hang if a lock were held. */
static void
count_hits(uma_zone_t zone, int hits)
{
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	limit_hits += hits;
}

static void
hit_the_limit(void *zone)
{
	for (unsigned i = 0; i < 5; i++) {
		assert_null(uma_zalloc(zone, M_NOWAIT));
		uma_clock_step(100000);
	}
	assert_int_equal(limit_hits, 5);
}

static void
warning_comes_every_five_minutes_and_maxaction_every_time(void)
{
	uma_zone_t zone = limited_zone(1);

	uma_zone_set_warning(zone, "full");
	uma_zone_set_maxaction(zone, count_hits);
	assert_non_null(uma_zalloc(zone, M_NOWAIT));
	const struct child *child = child_run(hit_the_limit, zone);

	assert_string_equal(child->err, "[zone: test] full\n[zone: test] full\n");
	assert_int_equal(child->status, 0);
}

static void *_Atomic held;

static void
free_held(uma_zone_t zone, int hits)
{
	(void)hits;
	uma_zfree(zone, atomic_exchange(&held, NULL));
}

static void
maxaction_can_make_room_for_a_sleeper(NO_STATE)
{
	uma_zone_t zone = limited_zone(1);
	struct crowd crowd;

	uma_zone_set_maxaction(zone, free_held);
	crowd_gather(&crowd, 1, cache_some, plain_zone("company", 8));
	for (unsigned i = 0; i < 1000; i++)
		held = uma_zalloc(zone, M_WAITOK);
	crowd_dismiss(&crowd);
	assert_true(stats_of(zone).requests == 1000 && stats_of(zone).frees >= 999);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(items_in_idle_virtual_cpus_are_recalled, DEFAULTS),
		POLICY_TEST(repeated_failures_interrupt_other_threads_once, DEFAULTS),
		POLICY_TEST(caching_resumes_once_there_is_room, DEFAULTS),
		POLICY_TEST(maxcache_is_shared_between_cpus_and_the_zone, DEFAULTS),
		POLICY_TEST(warning_comes_every_five_minutes_and_maxaction_every_time, DEFAULTS),
		cmocka_unit_test(exactly_the_limit_can_be_allocated),
		cmocka_unit_test(items_in_blocked_threads_caches_are_recalled),
		cmocka_unit_test(forked_child_recovers_what_lost_threads_cached),
		cmocka_unit_test(one_free_wakes_a_sleeper),
		cmocka_unit_test(
		    raising_the_limit_wakes_sleepers_and_lowering_it_spares_live_items),
		cmocka_unit_test(busy_threads_within_their_shares_are_never_refused),
		cmocka_unit_test(no_wake_up_is_lost),
		cmocka_unit_test(maxaction_can_make_room_for_a_sleeper),
	};

	return RUN_TESTS(tests);
}
