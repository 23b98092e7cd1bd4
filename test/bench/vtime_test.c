/*
 * vtime_test.c: virtual time, on loads small enough to work out by hand.
 */
#include <uma/malloc.h>

#include "lab/vtime.h"
#include "support/policy.h"

#define STEPS 100
#define HOLD_NS UINT64_C(1000)
#define CPUS 8

static size_t steps[256];
static uint64_t work_ns;
static uma_zone_t zone;

static bool
work_and_hold(size_t cpu)
{
	vtime_spend(work_ns);
	vtime_hold(&work_ns, HOLD_NS);
	return ++steps[cpu] < STEPS;
}

static void
a_saturated_lock_serves_one_cpu_at_a_time(void)
{
	vtime_open(256);
	struct vtime_totals totals = vtime_run(work_and_hold);
	uint64_t holds = UINT64_C(256) * STEPS;

	assert_int_equal(
	    totals.elapsed_ns, holds * HOLD_NS + (holds - 1) * vtime_costs[COST_HANDOVER]);
	assert_int_equal(totals.contentions, holds - 1);
	assert_int_equal(totals.worst_lock_waited_ns, totals.waited_ns);
}

static void
cpus_that_met_once_stay_out_of_each_others_way(void)
{
	vtime_open(CPUS);
	work_ns = 100 * HOLD_NS;
	assert_int_equal(vtime_run(work_and_hold).contentions, CPUS - 1);
}

/* CPU 0 runs first, and books a time that CPU 1 is done before. */
static bool
hold_late_or_early(size_t cpu)
{
	vtime_spend(cpu == 0 ? 10 * HOLD_NS : 0);
	assert_false(vtime_hold(&work_ns, HOLD_NS));
	return false;
}

static void
an_earlier_cpu_does_not_wait_for_a_later_one(void)
{
	vtime_open(2);
	assert_int_equal(vtime_run(hold_late_or_early).elapsed_ns, 11 * HOLD_NS);
}

static bool
map_or_look_at_the_clock(size_t cpu)
{
	if (cpu != 0) {
		assert_int_equal(vtime_now_ns(), vtime_costs[COST_INTERRUPT]);
		return false;
	}
	void *block = uma_malloc(MIB);

	vtime_touch(block, MIB);
	vtime_touch(block, MIB);
	uma_mfree(block);
	vtime_touch(block, 1);
	return false;
}

static void
an_unmapping_interrupts_the_others_and_pages_fault_again(void)
{
	vtime_open(CPUS);
	struct vtime_totals totals = vtime_run(map_or_look_at_the_clock);

	assert_int_equal(totals.faults, 256 + 1);
	assert_int_equal(totals.shootdowns, 1);
	assert_true(totals.system_calls >= 2);
}

static bool
burst_of_items(size_t cpu)
{
	void *items[64];

	allocate_each(zone, items, LENGTH(items), M_WAITOK);
	free_each(zone, items, LENGTH(items));
	vtime_spend(1);
	return ++steps[cpu] < STEPS;
}

static void
waiting_is_the_contention_that_grows_buckets(void)
{
	zone = plain_zone("items", 4096);
	vtime_open(CPUS);
	vtime_run(burst_of_items);
	struct uma_zone_stats stats = zone_named("items");

	assert_true(stats.zone_lock.contentions > 0);
	assert_int_equal(stats.bucket_size, 2 + stats.zone_lock.contentions);
}

static bool
free_and_idle(size_t cpu)
{
	if (steps[cpu]++ != 0)
		return false;
	burst_of_items(cpu);
	assert_true(zone_named("items").free > 0);
	vtime_sleep(UINT64_C(60000000000));
	return true;
}

static void
the_allocators_timer_follows_virtual_time(void)
{
	zone = plain_zone("items", 4096);
	vtime_open(1);
	vtime_run(free_and_idle);
	assert_int_equal(zone_named("items").free, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(a_saturated_lock_serves_one_cpu_at_a_time, ""),
		POLICY_TEST(cpus_that_met_once_stay_out_of_each_others_way, ""),
		POLICY_TEST(an_earlier_cpu_does_not_wait_for_a_later_one, ""),
		POLICY_TEST(an_unmapping_interrupts_the_others_and_pages_fault_again, "large=mmap"),
		POLICY_TEST(waiting_is_the_contention_that_grows_buckets, "policy=freebsd"),
		POLICY_TEST(the_allocators_timer_follows_virtual_time, ""),
	};

	return RUN_TESTS(tests);
}
