/*
 * budget_test.c: memory_limit, a system that refuses, low-memory callbacks and the soft limit.
 */
#include <errno.h>
#include <uma/conf.h>
#include <uma/pressure.h>
#include <unistd.h>

#include "reclaim/reclaim.h"
#include "support/heap.h"

#define BUDGET (32 * MIB)
#define LIMITED "memory_limit=32M"
#define THREADS 8

static struct crowd crowd;
static void *cache;
static _Atomic unsigned calls;

/* Returns the bytes that it got. */
static size_t
fill(void **chain, size_t size)
{
	size_t bytes = 0;

	for (errno = 0; chain_add(chain, size); bytes += size)
		assert_int_equal(errno, 0);
	assert_int_equal(errno, ENOMEM);
	return bytes;
}

static void
assert_budget_held(void)
{
	assert_in_range(heap_now().peak_resident_bytes, BUDGET / 2, BUDGET);
	assert_true(rss_is_within(BUDGET));
}

static void
every_size_in_turn_gets_nearly_all_the_budget_and_no_more(void)
{
	for (size_t size = 64; size <= MIB; size *= 4) {
		void *chain = NULL;

		assert_in_range(fill(&chain, size), BUDGET / 100 * 93, BUDGET);
		assert_budget_held();
		chain_free(chain);
	}
}

static void
one_free_makes_room_for_one_block(void)
{
	for (size_t size = 64; size <= MIB; size *= 128) {
		void *chain = NULL;

		fill(&chain, size);
		chain_shorten(&chain, 1);
		assert_true(chain_add(&chain, size));
		chain_free(chain);
	}
}

static void
a_refused_realloc_keeps_its_block(void)
{
	char *block = uma_malloc(BUDGET / 2);

	block[0] = 42;
	assert_null(uma_realloc(block, BUDGET));
	assert_null(uma_calloc(BUDGET / 2, 1));
	assert_int_equal(block[0], 42);
	assert_budget_held();
}

static void
blocked_threads_caches_go_before_malloc_fails(void)
{
	skip_without_membarrier();
	void *chain = NULL;

	crowd_gather(&crowd, THREADS, use_mixed_sizes, NULL);
	assert_true(heap_now().cpu_cache_bytes > MIB / 2);
	assert_in_range(fill(&chain, MIB), BUDGET - 2 * MIB, BUDGET);
	assert_int_equal(heap_now().cpu_cache_bytes + heap_now().bucket_cache_bytes, 0);
	crowd_dismiss(&crowd);
}

static void
churn_a_share(void *unused)
{
	(void)unused;
	for (size_t round = 0; round < 60; round++)
		churn(BUDGET / THREADS * 8 / 10, 4 * KIB << round % 5);
}

static void
threads_that_hold_80_percent_never_fail(void)
{
	crowd_race(&crowd, THREADS, churn_a_share, NULL);
	assert_in_range(heap_now().peak_resident_bytes, 0, BUDGET);
	crowd_dismiss(&crowd);
}

static void
fill_and_free(void *unused)
{
	(void)unused;
	for (size_t round = 0; round < 5; round++) {
		void *chain = NULL;

		fill(&chain, 4 * KIB << 2 * round);
		chain_free(chain);
	}
}

static void
threads_that_race_to_the_limit_never_pass_it(void)
{
	crowd_race(&crowd, THREADS, fill_and_free, NULL);
	assert_budget_held();
	assert_non_null(uma_malloc(BUDGET - 2 * MIB));
	crowd_dismiss(&crowd);
}

static void
a_limit_set_later_applies_at_once_and_can_be_lifted(void)
{
	churn(BUDGET / 2, MIXED_SIZES);
	assert_int_equal(uma_conf_set("memory_limit=4M", NULL), 0);
	assert_in_range(heap_now().resident_bytes, 0, 4 * MIB);
	assert_null(uma_malloc(4 * MIB));
	assert_int_equal(uma_conf_set("memory_limit=0", NULL), 0);
	assert_non_null(uma_malloc(BUDGET));
}

static void
count_call(void *arg, enum uma_pressure level)
{
	(void)arg, (void)level;
	calls++;
}

static bool
refuse_mmap(enum os_call call)
{
	return call == OS_MMAP;
}

static void
a_failed_mmap_brings_a_full_reclaim_before_null(void)
{
	skip_without_membarrier();
	crowd_gather(&crowd, THREADS, use_mixed_sizes, NULL);
	use_mixed_sizes(NULL);
	uma_lowmem_register(count_call, NULL);
	os_fault = refuse_mmap;
	assert_null(uma_malloc(GIB));
	assert_int_equal(errno, ENOMEM);
	assert_int_equal(free_bytes(), 0);
	assert_true(calls > 0);
	os_fault = NULL;
	assert_non_null(uma_malloc(GIB));
	crowd_dismiss(&crowd);
}

static void
evict(void *arg, enum uma_pressure level)
{
	/* A snapshot and a new zone take most of the allocator's locks between them. */
	uma_zdestroy(plain_zone("in a callback", 8));
	assert_true(heap_now().in_use_bytes > 0);
	uma_mfree(uma_malloc(100));
	count_call(arg, level);
	chain_shorten(&cache, 64);
}

static void
a_callback_that_frees_keeps_malloc_working(void)
{
	assert_int_equal(uma_lowmem_register(evict, NULL), 0);
	for (size_t bytes = 0; bytes < 4 * BUDGET; bytes += 16 * KIB)
		assert_true(chain_add(&cache, 16 * KIB));
	assert_budget_held();
	assert_int_equal(uma_lowmem_unregister(evict, NULL), 0);
	calls = 0;
	fill(&cache, 16 * KIB);
	assert_int_equal(calls, 0);
}

static void
callbacks_are_told_apart_by_argument_and_are_bounded(void)
{
	static char args[UMA_LOWMEM_MAX + 1];

	for (size_t i = 0; i < LENGTH(args); i++)
		assert_int_equal(
		    uma_lowmem_register(count_call, &args[i]), i < UMA_LOWMEM_MAX ? 0 : ENOSPC);
	assert_int_equal(uma_lowmem_unregister(count_call, &args[0]), 0);
	assert_int_equal(uma_lowmem_unregister(count_call, &args[0]), ENOENT);
	uma_pressure_apply(UMA_PRESSURE_HIGH);
	assert_int_equal(calls, UMA_LOWMEM_MAX - 1);
}

static void
run_once(void *arg, enum uma_pressure level)
{
	assert_int_equal(uma_lowmem_unregister(run_once, arg), 0);
	uma_pressure_apply(level);
	calls++;
}

static void
a_callback_may_unregister_itself_and_reclaim(void)
{
	uma_lowmem_register(run_once, NULL);
	uma_pressure_apply(UMA_PRESSURE_CRITICAL);
	uma_pressure_apply(UMA_PRESSURE_CRITICAL);
	assert_int_equal(calls, 1);
}

static _Atomic bool unregistered;

static uint64_t
visits_to_the_callbacks(void)
{
	lock_acquire(&pressure_lock, LOCK_PRESSURE);
	uint64_t visits = pressure_lock.acquisitions;

	lock_release(&pressure_lock);
	return visits;
}

/* Stays until the other thread has looked many times whether it is done, or has failed to wait. */
static void
dawdle(void *arg, enum uma_pressure level)
{
	uint64_t enough = visits_to_the_callbacks() + 80;

	count_call(arg, level);
	while (!unregistered && visits_to_the_callbacks() < ++enough)
		usleep(1000);
	count_call(arg, level);
}

static void *
report_pressure(void *unused)
{
	uma_pressure_apply(UMA_PRESSURE_HIGH);
	return unused;
}

static void
unregister_waits_for_a_running_callback(void)
{
	uma_lowmem_register(dawdle, NULL);
	pthread_t thread = start_thread(report_pressure, NULL);

	while (calls == 0)
		usleep(1000);
	assert_int_equal(uma_lowmem_unregister(dawdle, NULL), 0);
	const unsigned calls_by_then = calls;

	unregistered = true;
	join_thread(thread);
	assert_int_equal(calls_by_then, 2);
}

static void
the_soft_limit_reclaims_once_a_second_and_refuses_nothing(void)
{
	uma_lowmem_register(count_call, NULL);
	uma_set_limit(8 * MIB);
	chain_make(4 * MIB, MIXED_SIZES);
	assert_int_equal(calls, 0);
	chain_make(16 * MIB, MIXED_SIZES);
	assert_true(uma_avail() < 0);
	assert_int_equal(calls, 1);
	uma_clock_step(1000);
	assert_int_equal(calls, 2);
	assert_int_equal(heap_now().cpu_cache_bytes, 0);
}

/* One CPU allocates as many items as a zone has, while another caches some of them. */
static bool
zone_grows_beside_cached_items(size_t heap_bytes)
{
	static void *items[1024];
	uma_zone_t zone = plain_zone("items", 4 * KIB);

	while (heap_now().resident_bytes < heap_bytes)
		assert_non_null(uma_malloc(320 * KIB));
	uma_clock_step(2000);
	take_turn(new_cpu());
	allocate_each(zone, items, 32, M_WAITOK);
	for (size_t i = 0; i < 32; i++)
		if (i % 4 != 0)
			uma_zfree(zone, items[i]);
	take_turn(NULL);
	const struct uma_zone_stats before = zone_named("items");

	assert_true(before.cpu_items >= before.ipers / 2);
	allocate_each(zone, items, before.free, M_WAITOK);
	return zone_named("items").pages > before.pages;
}

static void
near_the_budget_a_zone_recalls_its_items_before_it_grows(void)
{
	skip_with_larger_pages();
	assert_false(zone_grows_beside_cached_items(BUDGET - BUDGET / 20));
}

static void
far_from_it_other_cpus_keep_theirs(void)
{
	skip_with_larger_pages();
	assert_true(zone_grows_beside_cached_items(BUDGET / 2));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(every_size_in_turn_gets_nearly_all_the_budget_and_no_more, LIMITED),
		POLICY_TEST(one_free_makes_room_for_one_block, LIMITED),
		POLICY_TEST(a_refused_realloc_keeps_its_block, LIMITED),
		POLICY_TEST(blocked_threads_caches_go_before_malloc_fails, LIMITED),
		POLICY_TEST(threads_that_hold_80_percent_never_fail, LIMITED),
		POLICY_TEST(near_the_budget_a_zone_recalls_its_items_before_it_grows, LIMITED),
		POLICY_TEST(far_from_it_other_cpus_keep_theirs, LIMITED),
		POLICY_TEST(threads_that_race_to_the_limit_never_pass_it, LIMITED),
		POLICY_TEST(a_limit_set_later_applies_at_once_and_can_be_lifted, ""),
		POLICY_TEST(a_failed_mmap_brings_a_full_reclaim_before_null, ""),
		POLICY_TEST(a_failed_mmap_brings_a_full_reclaim_before_null, "large=mmap"),
		POLICY_TEST(a_callback_that_frees_keeps_malloc_working, LIMITED),
		POLICY_TEST(callbacks_are_told_apart_by_argument_and_are_bounded, ""),
		POLICY_TEST(a_callback_may_unregister_itself_and_reclaim, ""),
		POLICY_TEST(unregister_waits_for_a_running_callback, ""),
		POLICY_TEST(the_soft_limit_reclaims_once_a_second_and_refuses_nothing, ""),
	};

	return RUN_TESTS(tests);
}
