/*
 * corner_test.c: meetings of features that random tests reach too seldom. It runs with two domains,
 * and with a zone_max that is not the size of a class.
 */
#include "support/test.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <uma/kmalloc.h>
#include <uma/policy.h>
#include <uma/vcpu.h>
#include <unistd.h>

#include "cache/cache.h"
#include "support/block.h"

#define SLOW_US 100000
#define ROOMY_LIMIT 20000 /* Enough for buckets on any machine. */

static sem_t entered, may_leave;
static uma_zone_t zone;

/* One item to a slab, and no caches. */
static void
make_reserved_zone(uma_init init, int items)
{
	zone = uma_zcreate("reserved", (size_t)getpagesize(), NULL, NULL, init, NULL, UMA_ALIGN_PTR,
	    UMA_ZONE_CONTIG | UMA_ZONE_NOBUCKET);
	REQUIRE(uma_zone_reserve_kva(zone, items));
}

static void
alloc_in_each_domain(void *unused)
{
	(void)unused;
	make_reserved_zone(NULL, 1);
	for (unsigned domain = 0; domain < uma_ndomains(); domain++) {
		uma_vcpu_bind(uma_vcpu_create(domain));
		uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
	}
}

static void
m_waitok_takes_a_far_item_when_it_can_get_no_slab(NO_STATE)
{
	if (uma_ndomains() == 1)
		skip();
	assert_child_succeeds(alloc_in_each_domain, NULL, NULL);
}

static void *
alloc_one(void *unused)
{
	(void)unused;
	return uma_zalloc(zone, M_WAITOK);
}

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
fail_first_of_two_slabs(void *unused)
{
	pthread_t thread;

	(void)unused;
	make_reserved_zone(init_that_fails_late, 2);
	REQUIRE(pthread_create(&thread, NULL, alloc_one, NULL) == 0);
	sem_wait(&entered);
	REQUIRE(uma_zalloc(zone, M_NOWAIT) != NULL);
	sem_post(&may_leave);
	pthread_join(thread, NULL);
	REQUIRE(uma_zalloc(zone, M_NOWAIT) != NULL);
}

static void
a_failed_init_costs_no_reserved_space(NO_STATE)
{
	assert_child_succeeds(fail_first_of_two_slabs, NULL, NULL);
}

static int
slow_init(void *item, int size, int flags)
{
	int calls;

	(void)item, (void)size, (void)flags;
	sem_post(&entered);
	sem_getvalue(&entered, &calls);
	return calls <= 1 ? usleep(SLOW_US) : 0;
}

static void
alloc_during_slow_init(void *unused)
{
	pthread_t thread;

	(void)unused;
	zone = uma_zcreate(
	    "reserved", 1024, NULL, NULL, slow_init, NULL, UMA_ALIGN_PTR, UMA_ZONE_NOBUCKET);
	REQUIRE(uma_zone_reserve_kva(zone, 2));
	REQUIRE(pthread_create(&thread, NULL, alloc_one, NULL) == 0);
	sem_wait(&entered);
	REQUIRE(uma_zalloc(zone, M_WAITOK) != NULL);
	pthread_join(thread, NULL);
}

static void
m_waitok_waits_for_the_last_reserved_slab_to_be_made(NO_STATE)
{
	assert_child_succeeds(alloc_during_slow_init, NULL, NULL);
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

static void
zinit_outranks_the_malloc_flag(NO_STATE)
{
	for (int round = 0; round < 2; round++) {
		zone = uma_zcreate("zeroed", 64, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR,
		    UMA_ZONE_ZINIT | UMA_ZONE_MALLOC);
		void *item = uma_zalloc(zone, M_WAITOK);

		assert_true(block_is_filled(item, 64, 0));
		uma_zfree(zone, memset(item, 1, 64));
		uma_zdestroy(zone);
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
	pthread_t thread;

	zone = uma_zcreate("changing", 64, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
	uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
	slot_hold(zone->slot, SLOT_ZONE);
	assert_int_equal(pthread_create(&thread, NULL, set_policy, NULL), 0);
	while (slots.table[zone->slot].kind == SLOT_ZONE)
		usleep(1000);
	const struct child *child = child_run(reclaim_zone_in_child, NULL);

	slot_drop(zone->slot);
	pthread_join(thread, NULL);
	assert_child_ended(child, EXIT_SUCCESS, NULL);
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
	pthread_t thread;

	zone = uma_zcreate("limited", 64, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
	slot_hold(zone->slot, SLOT_ZONE);
	limit_begin_transit(zone);
	assert_int_equal(pthread_create(&thread, NULL, set_limit, NULL), 0);
	while (slots.table[zone->slot].kind == SLOT_ZONE && !zone_has(zone, ZONE_LIMIT))
		usleep(1000);
	limit_end_transit(zone);
	slot_drop(zone->slot);
	pthread_join(thread, NULL);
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
	zone = uma_zcreate("recalled", 64, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
	uma_zone_set_max(zone, ROOMY_LIMIT);
	uma_zone_set_zinit(zone, recall);
	assert_non_null(uma_zalloc(zone, M_NOWAIT));
	assert_int_equal(zone->limit.charged, 1);
}

static void *
free_when_told(void *unused)
{
	void *item = alloc_one(NULL);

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
	pthread_t thread;

	zone = uma_zcreate("robbed", 64, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
	uma_zone_set_max(zone, ROOMY_LIMIT);
	assert_int_equal(pthread_create(&thread, NULL, free_when_told, NULL), 0);
	sem_wait(&entered);
	while (uma_zalloc(zone, M_NOWAIT) != NULL)
		continue;
	sem_post(&may_leave);
	sem_wait(&entered);
	void *item = uma_zalloc(zone, M_NOWAIT);

	sem_post(&may_leave);
	pthread_join(thread, NULL);
	assert_non_null(item);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(m_waitok_takes_a_far_item_when_it_can_get_no_slab),
		cmocka_unit_test(a_failed_init_costs_no_reserved_space),
		cmocka_unit_test(m_waitok_waits_for_the_last_reserved_slab_to_be_made),
		cmocka_unit_test(m_zero_clears_the_class_that_straddles_zone_max),
		cmocka_unit_test(zinit_outranks_the_malloc_flag),
		cmocka_unit_test(a_child_forked_during_a_change_of_policy_still_reclaims_the_zone),
		cmocka_unit_test(a_first_limit_waits_for_a_sweep_of_the_zone),
		cmocka_unit_test(a_bucket_filled_during_a_recall_is_not_stranded),
		cmocka_unit_test(nor_is_an_item_freed_by_a_thread_that_was_robbed),
	};

	sem_init(&entered, 0, 0);
	sem_init(&may_leave, 0, 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
