/*
 * smr_test.c: nothing that a reader may see is destructed or reused.
 */
#include <uma/smr.h>

#include "support/zone.h"
#include "vcpu/epoch.h"

#define ALIVE 0x600d
#define CELLS 8
#define QUARTER_RANGE (UINT32_C(1) << 30)

static atomic_uint destructed;

static void
dtor(void *item, int size, void *arg)
{
	REQUIRE(size == 64 && arg == NULL && *(long *)item == ALIVE);
	*(long *)item = 0;
	destructed++;
}

static uma_zone_t
smr_zone(uint32_t flags)
{
	destructed = 0;
	return uma_zcreate("smr", 64, NULL, dtor, NULL, NULL, UMA_ALIGN_PTR, UMA_ZONE_SMR | flags);
}

static long *
new_item(uma_zone_t zone, int flags)
{
	long *item = uma_zalloc_smr(zone, flags);

	if (item != NULL) {
		REQUIRE(*item == 0);
		*item = ALIVE;
	}
	return item;
}

static void
retire_some(void *zone)
{
	for (unsigned i = 0; i < 5; i++)
		uma_zfree_smr(zone, new_item(zone, M_WAITOK));
}

/* A thread that stays in a read section from start_reader() to stop_reader(). */
static pthread_barrier_t turn;

static void *
stay_in_section(void *smr)
{
	smr_enter(smr);
	pthread_barrier_wait(&turn);
	pthread_barrier_wait(&turn);
	smr_exit(smr);
	return NULL;
}

static pthread_t
start_reader(smr_t smr)
{
	pthread_barrier_init(&turn, NULL, 2);
	pthread_t reader = start_thread(stay_in_section, smr);

	pthread_barrier_wait(&turn);
	return reader;
}

static void
stop_reader(pthread_t reader)
{
	pthread_barrier_wait(&turn);
	join_thread(reader);
	pthread_barrier_destroy(&turn);
}

static void
reader_holds_back_dtors_reuse_and_goals(NO_STATE)
{
	static const uint32_t flags[] = { 0, UMA_ZONE_NOBUCKET };

	for (size_t i = 0; i < LENGTH(flags); i++) {
		uma_zone_t zone = smr_zone(flags[i]);
		smr_t smr = uma_zone_get_smr(zone);
		pthread_t reader = start_reader(smr);

		for (unsigned round = 0; round < 4000; round++)
			retire_some(zone);
		uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
		smr_seq_t goal = smr_advance(smr);

		assert_false(smr_poll(smr, goal, false));
		assert_int_equal(destructed, 0);
		stop_reader(reader);
		assert_true(smr_poll(smr, goal, false));
		uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
		assert_int_equal(destructed, 20000);
		assert_int_equal(uma_zone_memory(zone), 0);
		uma_zdestroy(zone);
	}
}

static void
later_reader_does_not_hold_back_an_earlier_goal(NO_STATE)
{
	smr_t smr = smr_create("order", 0, SMR_LAZY);
	smr_seq_t before = smr_current(smr), goal = smr_advance(smr);
	pthread_t reader = start_reader(smr);

	assert_int_equal(goal, before + SMR_SEQ_INCR);
	assert_true(smr_poll(smr, goal, false));
	assert_false(smr_poll(smr, smr_advance(smr), false));
	stop_reader(reader);
	smr_lazy_enter(smr);
	smr_lazy_exit(smr);
	smr_destroy(smr);
}

static void
deferred_goal_fails_a_poll_until_a_wait_forces_it(NO_STATE)
{
	smr_t smr = smr_create("deferred", 3, SMR_DEFERRED);
	smr_seq_t start = smr_current(smr), goal = smr_advance(smr);

	assert_false(smr_poll(smr, goal, false));
	assert_int_equal(smr_current(smr), start);
	smr_wait(smr, goal);
	assert_true(smr_poll(smr, goal, false));
	for (unsigned i = 0; i < 5; i++)
		smr_advance(smr);
	assert_int_equal(smr_current(smr), start + 3 * SMR_SEQ_INCR);
	smr_destroy(smr);
}

/* As if the context had advanced by `distance`, and every goal on the way were met. */
static void
skip_ahead(smr_t smr, smr_seq_t distance)
{
	smr->read_seq = smr->fenced_seq = smr->head.write_seq += distance;
}

static void
readers_and_goals_keep_their_order_across_the_wrap(void)
{
	uma_zone_t zone = smr_zone(0);
	smr_t smr = uma_zone_get_smr(zone);

	/* Each round's reader begins one advance further before the wrap. */
	for (unsigned round = 0; round < 8; round++) {
		skip_ahead(smr, UINT32_MAX - round * SMR_SEQ_INCR - smr_current(smr));
		smr_seq_t earlier = smr_advance(smr), goal;
		pthread_t reader = start_reader(smr);

		for (unsigned i = 0; i < 8; i++) {
			retire_some(zone);
			uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
			goal = smr_advance(smr);
			assert_int_not_equal(goal, SMR_SEQ_INVALID);
			assert_false(smr_poll(smr, goal, false));
			assert_true(smr_poll(smr, earlier, false));
		}
		assert_true(goal < QUARTER_RANGE);
		assert_int_equal(destructed, round * 8 * 5);
		stop_reader(reader);
		uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
		assert_int_equal(destructed, (round + 1) * 8 * 5);
	}
}

static void
a_goal_stays_met_however_old_it_grows(void)
{
	smr_t smr = smr_create("old", 0, 0);
	smr_seq_t goal = smr_advance(smr);

	for (unsigned i = 0; i < 3; i++) {
		skip_ahead(smr, QUARTER_RANGE + SMR_SEQ_INCR);
		assert_true(smr_poll(smr, goal, false));
		smr_wait(smr, goal);
	}
}

static void
retired_items_are_freed_however_old_their_goal_grows(void)
{
	uma_zone_t zone = smr_zone(0);
	smr_t smr = uma_zone_get_smr(zone);
	pthread_t reader = start_reader(smr);

	retire_some(zone);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	stop_reader(reader);
	skip_ahead(smr, 3 * QUARTER_RANGE);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(destructed, 5);
}

/* Or new goals would in time compare as older than the last one met. */
static void
a_writer_that_never_polls_cannot_outrun_the_readers(void)
{
	smr_t smr = smr_create("unpolled", 0, 0);

	for (unsigned i = 0; i < 8; i++) {
		smr->head.write_seq += QUARTER_RANGE / 2;
		smr_advance(smr);
		assert_true(SMR_SEQ_LEQ(smr->read_seq, smr_current(smr)));
	}
}

static void
zones_can_share_a_context(NO_STATE)
{
	uma_zone_t owner = smr_zone(0);
	uma_zone_t guest = uma_zcreate("guest", 64, NULL, dtor, NULL, NULL, UMA_ALIGN_PTR, 0);

	uma_zone_set_smr(guest, uma_zone_get_smr(owner));
	uma_zdestroy(owner);
	pthread_t reader = start_reader(uma_zone_get_smr(guest));

	retire_some(guest);
	uma_zone_reclaim(guest, UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(destructed, 0);
	stop_reader(reader);
	uma_zdestroy(guest);
	assert_int_equal(destructed, 5);
}

static void
retired_items_do_not_pile_up_without_readers(NO_STATE)
{
	uma_zone_t zone = smr_zone(0);

	for (unsigned i = 0; i < 100000; i++)
		retire_some(zone);
	assert_true(uma_zone_memory(zone) < 4 * MIB);
	uma_zdestroy(zone);
}

static void
limit_counts_retired_items_only_while_a_reader_may_see_them(NO_STATE)
{
	uma_zone_t zone = smr_zone(0);
	struct crowd crowd;
	long *item;
	unsigned count = 0;

	uma_zone_set_max(zone, 100);
	crowd_gather(&crowd, 4, retire_some, zone);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	pthread_t reader = start_reader(uma_zone_get_smr(zone));

	for (; count < 1000 && (item = new_item(zone, M_NOWAIT)) != NULL; count++)
		uma_zfree_smr(zone, item);
	assert_int_equal(count, 100);
	stop_reader(reader);
	for (unsigned i = 0; i < 1000; i++) {
		assert_non_null(item = new_item(zone, M_NOWAIT));
		uma_zfree_smr(zone, item);
	}
	crowd_dismiss(&crowd);
	uma_zdestroy(zone);
}

static void
synchronize_and_drain(void *zone)
{
	smr_synchronize(uma_zone_get_smr(zone));
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	REQUIRE(destructed == 5);
}

static void
forked_child_does_not_wait_for_lost_readers(NO_STATE)
{
	uma_zone_t zone = smr_zone(0);
	pthread_t reader = start_reader(uma_zone_get_smr(zone));

	retire_some(zone);
	assert_child_succeeds(synchronize_and_drain, zone, NULL);
	stop_reader(reader);
	uma_zdestroy(zone);
}

static long *_Atomic cells[CELLS];

static void *
read_and_replace(void *zone)
{
	smr_t smr = uma_zone_get_smr(zone);

	for (unsigned i = 0; i < 1000; i++) {
		smr_enter(smr);
		const long *seen = cells[i % CELLS];

		if (i % 128 == 0)
			sched_yield();
		REQUIRE(*seen == ALIVE);
		smr_exit(smr);
		uma_zfree_smr(
		    zone, atomic_exchange(&cells[i * 3 % CELLS], new_item(zone, M_WAITOK)));
	}
	return NULL;
}

static void
run_passing_threads(int limit)
{
	uma_zone_t zone = smr_zone(0);
	pthread_t threads[4];

	if (limit != 0)
		uma_zone_set_max(zone, limit);
	for (size_t i = 0; i < CELLS; i++)
		cells[i] = new_item(zone, M_WAITOK);
	for (size_t i = 0; i < 40 + LENGTH(threads); i++) {
		if (i >= LENGTH(threads))
			join_thread(threads[i % LENGTH(threads)]);
		if (i < 40)
			threads[i % LENGTH(threads)] = start_thread(read_and_replace, zone);
		if (i % 5 == 0)
			uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	}
	for (size_t i = 0; i < CELLS; i++)
		uma_zfree_smr(zone, cells[i]);
	uma_zdestroy(zone);
	assert_int_equal(destructed, 40 * 1000 + CELLS);
}

static void
threads_that_come_and_go_see_only_live_items(NO_STATE)
{
	run_passing_threads(0);
}

static void
sleepers_at_a_limit_get_retired_items(NO_STATE)
{
	run_passing_threads(CELLS + 1);
	run_passing_threads(300);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reader_holds_back_dtors_reuse_and_goals),
		cmocka_unit_test(later_reader_does_not_hold_back_an_earlier_goal),
		cmocka_unit_test(deferred_goal_fails_a_poll_until_a_wait_forces_it),
		POLICY_TEST(readers_and_goals_keep_their_order_across_the_wrap, DEFAULTS),
		POLICY_TEST(a_goal_stays_met_however_old_it_grows, DEFAULTS),
		POLICY_TEST(retired_items_are_freed_however_old_their_goal_grows, DEFAULTS),
		POLICY_TEST(a_writer_that_never_polls_cannot_outrun_the_readers, DEFAULTS),
		cmocka_unit_test(zones_can_share_a_context),
		cmocka_unit_test(retired_items_do_not_pile_up_without_readers),
		cmocka_unit_test(limit_counts_retired_items_only_while_a_reader_may_see_them),
		cmocka_unit_test(forked_child_does_not_wait_for_lost_readers),
		cmocka_unit_test(threads_that_come_and_go_see_only_live_items),
		cmocka_unit_test(sleepers_at_a_limit_get_retired_items),
	};

	return RUN_TESTS(tests);
}
