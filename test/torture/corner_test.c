/*
 * corner_test.c: meetings of features that random tests reach too seldom. It runs with two domains,
 * and with a zone_max that is not the size of a class.
 */
#include <semaphore.h>
#include <uma/kmalloc.h>
#include <uma/policy.h>

#include "cache/cache.h"
#include "support/zone.h"

#define SLOW_US 100000
#define ROOMY_LIMIT 20000 /* Enough for buckets on any machine. */

static sem_t entered, may_leave;
static uma_zone_t zone;

/* Its first call waits, and then fails. */
static int
init_that_fails_late(void *item, int size, int flags)
{
	static _Atomic bool called;

	(void)flags;
	REQUIRE(block_is_filled(item, (size_t)size, 0));
	if (called)
		return 0;
	called = true;
	memset(item, 1, (size_t)size);
	sem_post(&entered);
	sem_wait(&may_leave);
	return ENOMEM;
}

static void
a_failed_init_costs_no_reserved_space(void)
{
	/* One item to a slab, and no caches. */
	zone = uma_zcreate("reserved", (size_t)getpagesize(), NULL, NULL, init_that_fails_late,
	    NULL, UMA_ALIGN_PTR, UMA_ZONE_CONTIG | UMA_ZONE_NOBUCKET);
	REQUIRE(uma_zone_reserve_kva(zone, 2));
	pthread_t thread = start_thread(allocate_one, zone);

	sem_wait(&entered);
	REQUIRE(uma_zalloc(zone, M_NOWAIT) != NULL);
	sem_post(&may_leave);
	join_thread(thread);
	REQUIRE(uma_zalloc(zone, M_NOWAIT) != NULL);
}

static int
slow_init(void *item, int size, int flags)
{
	static _Atomic bool called;

	(void)item, (void)size, (void)flags;
	if (atomic_exchange(&called, true))
		return 0;
	sem_post(&entered);
	return usleep(SLOW_US);
}

static void
m_waitok_waits_for_the_last_reserved_slab_to_be_made(void)
{
	zone = uma_zcreate(
	    "reserved", 1024, NULL, NULL, slow_init, NULL, UMA_ALIGN_PTR, UMA_ZONE_NOBUCKET);
	REQUIRE(uma_zone_reserve_kva(zone, 2));
	pthread_t thread = start_thread(allocate_one, zone);

	sem_wait(&entered);
	REQUIRE(uma_zalloc(zone, M_WAITOK) != NULL);
	join_thread(thread);
}

static void
m_zero_clears_the_class_that_straddles_zone_max(NO_STATE)
{
	for (size_t size = 16; size < 2 * KIB; size += 16) {
		for (int round = 0; round < 100; round++) {
			void *block = uma_kmalloc(size, UMA_M_TEMP, M_WAITOK | M_ZERO);
			size_t bytes = uma_kmalloc_usable_size(block);

			assert_true(block_is_filled(block, bytes, 0));
			uma_kfree(memset(block, 1, bytes), UMA_M_TEMP);
		}
	}
}

static void *
set_policy(void *unused)
{
	struct uma_policy policy;

	uma_zone_get_policy(zone, &policy);
	uma_zone_set_policy(zone, &policy);
	return unused;
}

static void
reclaim_zone_in_child(void *unused)
{
	(void)unused;
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	REQUIRE(uma_zone_memory(zone) == 0);
}

/* A hold, such as a reclaim has, keeps the other thread in the middle of its call. */
static void
a_child_forked_during_a_change_of_policy_still_reclaims_the_zone(NO_STATE)
{
	zone = plain_zone("changing", 64);
	uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
	slot_hold(zone->slot, SLOT_ZONE);
	pthread_t thread = start_thread(set_policy, NULL);

	while (slots.table[zone->slot].kind == SLOT_ZONE)
		usleep(1000);
	const struct child *child = child_run(reclaim_zone_in_child, NULL);

	slot_drop(zone->slot);
	join_thread(thread);
	assert_child_ended(child, EXIT_SUCCESS, NULL);
}

static void
require_side_slot_in_reach(void *unused)
{
	(void)unused;
	REQUIRE(slots.table[zone->side_slot].kind == SLOT_ZONE_SIDE);
}

/* The test plays an exiting thread, which reaches the zone through its second cache. */
static void
a_change_of_policy_waits_for_a_flush_of_the_side_cache(void)
{
	zone = flagged_zone(64, UMA_ZONE_SMR);
	REQUIRE(slot_hold(zone->side_slot, SLOT_ZONE_SIDE) == zone);
	pthread_t thread = start_thread(set_policy, NULL);

	while (slots.table[zone->side_slot].kind == SLOT_ZONE_SIDE)
		usleep(1000);
	if (!IS_EMULATED())
		assert_child_succeeds(require_side_slot_in_reach, NULL, NULL);
	REQUIRE(slots.table[zone->slot].kind == SLOT_ZONE_HIDDEN);
	slot_drop(zone->side_slot);
	join_thread(thread);
	require_side_slot_in_reach(NULL);
}

static void *
set_limit(void *unused)
{
	uma_zone_set_max(zone, 1);
	return unused;
}

/* The test plays the sweep. */
static void
a_first_limit_waits_for_a_sweep_of_the_zone(NO_STATE)
{
	zone = plain_zone("limited", 64);
	slot_hold(zone->slot, SLOT_ZONE);
	pthread_t thread;
	{
		TRANSIT_SCOPE(zone);
		thread = start_thread(set_limit, NULL);
		while (slots.table[zone->slot].kind == SLOT_ZONE && !zone_has(zone, ZONE_LIMIT))
			usleep(1000);
	}
	slot_drop(zone->slot);
	join_thread(thread);
	assert_int_equal(zone->limit.transits, 0);
}

/* As another thread would, on meeting the limit. */
static int
recall(void *item, int size, int flags)
{
	(void)item, (void)size, (void)flags;
	cache_recall(zone);
	return 0;
}

static void
a_bucket_filled_during_a_recall_is_not_stranded(NO_STATE)
{
	zone = plain_zone("recalled", 64);
	uma_zone_set_max(zone, ROOMY_LIMIT);
	uma_zone_set_zinit(zone, recall);
	assert_non_null(uma_zalloc(zone, M_NOWAIT));
	assert_int_equal(zone->limit.charged, 1);
}

static void *
free_when_told(void *unused)
{
	void *item = allocate_one(zone);

	sem_post(&entered);
	sem_wait(&may_leave);
	uma_zfree(zone, item);
	sem_post(&entered);
	sem_wait(&may_leave);
	return unused;
}

static void
nor_is_an_item_freed_by_a_thread_that_was_robbed(NO_STATE)
{
	zone = plain_zone("robbed", 64);
	uma_zone_set_max(zone, ROOMY_LIMIT);
	pthread_t thread = start_thread(free_when_told, NULL);

	sem_wait(&entered);
	while (uma_zalloc(zone, M_NOWAIT) != NULL)
		continue;
	sem_post(&may_leave);
	sem_wait(&entered);
	void *item = uma_zalloc(zone, M_NOWAIT);

	sem_post(&may_leave);
	join_thread(thread);
	assert_non_null(item);
}

static void
a_stall_does_not_use_up_the_wait_for_another_thread(NO_STATE)
{
	struct patience patience = { .limit_ms = SLOW_US / 1000 / 2 };

	assert_true(os_wait_longer(&patience));
	usleep(SLOW_US);
	assert_true(os_wait_longer(&patience));
	while (os_wait_longer(&patience))
		continue;
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CHILD_TEST(a_failed_init_costs_no_reserved_space),
		CHILD_TEST(m_waitok_waits_for_the_last_reserved_slab_to_be_made),
		CHILD_TEST(a_change_of_policy_waits_for_a_flush_of_the_side_cache),
		cmocka_unit_test(m_zero_clears_the_class_that_straddles_zone_max),
		cmocka_unit_test(a_child_forked_during_a_change_of_policy_still_reclaims_the_zone),
		cmocka_unit_test(a_first_limit_waits_for_a_sweep_of_the_zone),
		cmocka_unit_test(a_bucket_filled_during_a_recall_is_not_stranded),
		cmocka_unit_test(nor_is_an_item_freed_by_a_thread_that_was_robbed),
		cmocka_unit_test(a_stall_does_not_use_up_the_wait_for_another_thread),
	};

	sem_init(&entered, 0, 0);
	sem_init(&may_leave, 0, 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
