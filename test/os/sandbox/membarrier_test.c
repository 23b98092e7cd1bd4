/*
 * A sandbox closes while other threads are at work. Under without_membarrier the same tests show a
 * process that never had the call.
 */
#include "filter.h"
#include "support/policy.h"
#include "support/thread.h"

#include <uma/smr.h>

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
	REQUIRE(pthread_barrier_init(&step, NULL, 2) == 0);
	pthread_t thread = start_thread(body, arg);

	meet();
	refuse_membarrier();
	return thread;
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
a_sleeping_thread_strands_nothing_under_a_limit(void)
{
	zone = plain_zone("item", sizeof(void *));
	uma_zone_set_max(zone, ITEMS);

	pthread_t thread = start_then_refuse(fill_cache_and_sleep, NULL);

	hold_and_free_items();
	meet();
	join_thread(thread);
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
purges_lose_and_double_no_item(void)
{
	zone = plain_zone("item", sizeof(void *));

	pthread_t thread = start_then_refuse(churn, NULL);

	for (size_t i = 0; i < PURGES; i++) {
		uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
		hold_and_free_items();
	}
	atomic_store(&done, true);
	join_thread(thread);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	REQUIRE(uma_zone_get_cur(zone) == 0 && uma_zone_memory(zone) == 0);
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
a_goal_waits_for_its_reader_and_no_longer(void)
{
	smr_t smr = smr_create("readers", 0, 0);
	pthread_t thread = start_then_refuse(read_until_told, smr);
	smr_seq_t goal = smr_advance(smr);

	REQUIRE(!smr_poll(smr, goal, false));
	meet();
	REQUIRE(smr_poll(smr, goal, true));
	join_thread(thread);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CHILD_TEST(a_sleeping_thread_strands_nothing_under_a_limit),
		CHILD_TEST(purges_lose_and_double_no_item),
		CHILD_TEST(a_goal_waits_for_its_reader_and_no_longer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
