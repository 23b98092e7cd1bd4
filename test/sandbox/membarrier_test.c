/*
 * A sandbox closes while other threads are at work. Under without_membarrier the same tests show a
 * process that never had the call.
 */
#include "filter.h"
#include "support/test.h"

#include <uma/smr.h>

#include <pthread.h>
#include <stdatomic.h>

#define ITEMS 64
#define PURGES 8

static uma_zone_t zone;
static pthread_barrier_t step;
static _Atomic bool done;

static void
meet(void)
{
	pthread_barrier_wait(&step);
}

/* Returns once `body` has called meet(), with the sandbox closed behind it. */
static pthread_t
start_then_refuse(void *(*body)(void *), void *arg)
{
	pthread_t thread;

	REQUIRE(pthread_barrier_init(&step, NULL, 2) == 0);
	REQUIRE(pthread_create(&thread, NULL, body, arg) == 0);
	meet();
	refuse_membarrier();
	return thread;
}

static void
create_zone(void)
{
	zone = uma_zcreate("item", sizeof(void *), NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
}

/* An item that was handed out twice would hold another slot's address. */
static void
hold_and_free_items(void)
{
	void *volatile *items[ITEMS];

	for (size_t i = 0; i < ITEMS; i++) {
		items[i] = uma_zalloc(zone, M_WAITOK);
		*items[i] = &items[i];
	}
	for (size_t i = 0; i < ITEMS; i++) {
		REQUIRE(*items[i] == &items[i]);
		uma_zfree(zone, (void *)items[i]);
	}
}

static void *
fill_cache_and_sleep(void *arg)
{
	hold_and_free_items();
	meet();
	meet();
	return arg;
}

static void
take_the_whole_limit(void *arg)
{
	create_zone();
	uma_zone_set_max(zone, ITEMS);

	pthread_t thread = start_then_refuse(fill_cache_and_sleep, arg);

	hold_and_free_items();
	meet();
	REQUIRE(pthread_join(thread, NULL) == 0);
}

static void
a_sleeping_thread_strands_nothing_under_a_limit(NO_STATE)
{
	assert_child_succeeds(take_the_whole_limit, NULL, NULL);
}

static void *
churn(void *arg)
{
	hold_and_free_items();
	meet();
	while (!atomic_load(&done))
		hold_and_free_items();
	return arg;
}

static void
purge_a_busy_thread(void *arg)
{
	create_zone();

	pthread_t thread = start_then_refuse(churn, arg);

	for (size_t i = 0; i < PURGES; i++) {
		uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
		hold_and_free_items();
	}
	atomic_store(&done, true);
	REQUIRE(pthread_join(thread, NULL) == 0);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	REQUIRE(uma_zone_get_cur(zone) == 0 && uma_zone_memory(zone) == 0);
}

static void
purges_lose_and_double_no_item(NO_STATE)
{
	assert_child_succeeds(purge_a_busy_thread, NULL, NULL);
}

static void *
read_until_told(void *smr)
{
	smr_enter(smr);
	smr_exit(smr);
	smr_enter(smr);
	meet();
	meet();
	smr_exit(smr);
	return NULL;
}

static void
poll_a_reader(void *arg)
{
	smr_t smr = smr_create(arg, 0, 0);
	pthread_t thread = start_then_refuse(read_until_told, smr);
	smr_seq_t goal = smr_advance(smr);

	REQUIRE(!smr_poll(smr, goal, false));
	meet();
	REQUIRE(smr_poll(smr, goal, true));
	REQUIRE(pthread_join(thread, NULL) == 0);
}

static void
a_goal_waits_for_its_reader_and_no_longer(NO_STATE)
{
	assert_child_succeeds(poll_a_reader, "readers", NULL);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sleeping_thread_strands_nothing_under_a_limit),
		cmocka_unit_test(purges_lose_and_double_no_item),
		cmocka_unit_test(a_goal_waits_for_its_reader_and_no_longer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
