/*
 * helper_test.c: threads and the helper, on the real clock. Each test runs in a child of a process
 * that has not used the library, where only the alarm ends a wait that is in vain. How soon memory
 * goes back is for idle_test.c, on the stepped clock.
 */
#include <signal.h>
#include <uma/conf.h>
#include <uma/pressure.h>
#include <unistd.h>

#include "support/heap.h"
#include "support/helper.h"
#include "support/mockfs.h"
#include "zone/zone.h"

#define OVER_A_TICK_US 2300000

static struct crowd crowd;
static void *handed_item;

static void
do_nothing(void *unused)
{
	(void)unused;
}

static void
ignore_pressure(void *arg, enum uma_pressure level)
{
	(void)arg, (void)level;
}

static void
skip_beside_a_sanitizers_thread(void)
{
	skip_if(SANITIZER_HAS_SHADOW);
}

static void
work_gains_no_thread(void)
{
	skip_beside_a_sanitizers_thread();
	size_t threads = count_entries("task");

	uma_lowmem_register(ignore_pressure, NULL);
	churn(64 * MIB, MIXED_SIZES);
	uma_reclaim_wakeup();
	use_mixed_sizes(NULL);
	assert_int_equal(count_entries("task"), threads);
	assert_in_range(free_bytes(), 0, 32 * MIB);
}

static void
forked_child_of_a_threaded_process_gains_no_thread(void)
{
	skip_beside_a_sanitizers_thread();
	skip_if(IS_EMULATED()); /* The child takes qemu's thread for one of the program's. */
	crowd_gather(&crowd, 2, use_mixed_sizes, NULL);
	await_helper();
	if (child_fork()) {
		work_gains_no_thread();
		_exit(EXIT_SUCCESS);
	}
	assert_child_ended(child_wait(), EXIT_SUCCESS, NULL);
}

static void
background_off_keeps_it_away(void)
{
	assert_int_equal(uma_conf_set("background=off", NULL), 0);
	crowd_gather(&crowd, 2, do_nothing, NULL);
	work_gains_no_thread();
}

static void
it_is_gone_once_the_last_other_thread_is_joined(void)
{
	crowd_gather(&crowd, 2, use_mixed_sizes, NULL);
	await_helper();
	crowd_dismiss(&crowd);
	assert_int_equal(find_helper(), 0);
}

/* Nothing would tell a lasting helper when those threads have gone. */
static void
beside_threads_that_never_call_it_only_comes_to_read_the_limit(void)
{
	struct mockfs *fs = mockfs_create();

	skip_without_own_descriptors();
	assert_int_equal(chdir(fs->root), 0);
	mockfs_join_v2(fs, "/app");
	mockfs_memory_v2(fs, MOCKFS_V2 "/app", (struct mockfs_memory){ .limit = GIB, .anon = GIB });
	crowd_gather(&crowd, 1, do_nothing, NULL);
	churn(16 * MIB, MIXED_SIZES);
	assert_int_equal(uma_pressure_level(), UMA_PRESSURE_CRITICAL);
	assert_int_equal(find_helper(), 0);
	mockfs_destroy(fs);
}

/* libc keeps some signals for itself. So does qemu, which also renumbers the real-time ones. */
static bool
shows_as_blocked(int signal)
{
	if (IS_EMULATED() && (signal == SIGBUS || signal == SIGSEGV || signal > SIGSYS))
		return false;
	return signal != SIGKILL && signal != SIGSTOP && (signal <= SIGSYS || signal >= SIGRTMIN);
}

static void
it_takes_no_signal(void)
{
	sigset_t signals;
	int received;

	crowd_gather(&crowd, 2, use_mixed_sizes, NULL);
	uint64_t blocked = status_field(await_helper(), "SigBlk:", 16);

	for (int signal = 1; signal <= SIGRTMAX; signal++)
		assert_true(blocked >> (signal - 1) & 1 || !shows_as_blocked(signal));
	/* Its default action would end the process, if any thread could take it. */
	crowd_dismiss(&crowd);
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	kill(getpid(), SIGUSR1);
	assert_int_equal(sigwait(&signals, &received), 0);
}

/* With large pages, qemu 7.2 may never tell pthread_join() of the first thread's exit. */
static void *
outlive_main(void *unused)
{
	use_mixed_sizes(NULL);
	while (!status_has(getpid(), "State:\tZ"))
		usleep(POLL_US);
	use_mixed_sizes(NULL);
	return unused;
}

static void
the_process_ends_after_pthread_exit(void)
{
	skip_beside_a_sanitizers_thread();
#ifndef __GLIBC__
	skip_if(true); /* musl 1.2.3 itself hangs if the thread that forked exits first. */
#endif
	use_mixed_sizes(NULL);
	start_thread(outlive_main, NULL);
	await_helper();
	pthread_exit(NULL);
}

static void *
use_three_classes_and_a_zone(void *zone)
{
	uma_mfree(uma_malloc(48));
	uma_mfree(uma_malloc(208));
	uma_mfree(uma_malloc(160 * KIB));
	uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
	return NULL;
}

static void
an_exited_thread_leaves_no_cache(void)
{
	join_thread(start_thread(use_three_classes_and_a_zone, plain_zone("own", 208)));
	assert_int_equal(zone_named("malloc-208").requests, 1);
	assert_int_equal(zone_named("malloc-208").cpu_items, 0);
}

static void *
burst_of_pages(void *zone)
{
	void *items[64];

	allocate_each(zone, items, LENGTH(items), M_WAITOK);
	free_each(zone, items, LENGTH(items));
	return NULL;
}

static void
short_lived_threads_grow_no_large_buckets(void)
{
	uma_zone_t zone = plain_zone("pages", 4 * KIB);

	for (unsigned i = 0; i < 100; i++)
		join_thread(start_thread(burst_of_pages, zone));
	assert_in_range(zone_named("pages").bucket_size, 1, 8);
}

static void *
free_and_meet_contention(void *zone)
{
	uma_zfree(zone, handed_item);
	for (unsigned i = 0; i < 100; i++)
		zone_grow_on_contention(zone);
	return NULL;
}

static void
nor_do_threads_that_only_free(void)
{
	uma_zone_t zone = plain_zone("pages", 4 * KIB);

	handed_item = uma_zalloc(zone, M_WAITOK);
	join_thread(start_thread(free_and_meet_contention, zone));
	assert_in_range(zone_named("pages").bucket_size, 1, 8);
}

static void
it_releases_idle_memory_holds_no_descriptor_and_stops_waking(void)
{
	skip_without_membarrier();
	size_t descriptors = count_entries("fd");

	use_mixed_sizes(NULL);
	crowd_gather(&crowd, 32, use_mixed_sizes, NULL);
	long helper = await_helper();
	uint64_t switches;

	join_thread(start_thread(use_three_classes_and_a_zone, plain_zone("own", 208)));
	while (free_bytes() != 0)
		usleep(POLL_US);
	assert_true(heap_now().released_bytes > MIB);
	assert_true(rss_is_within(heap_now().resident_bytes));
	do {
		switches = status_field(helper, "\nvoluntary_ctxt_switches:", 10);
		usleep(OVER_A_TICK_US);
	} while (switches != status_field(helper, "\nvoluntary_ctxt_switches:", 10));
	assert_int_equal(find_helper(), helper);
	assert_int_equal(count_entries("fd"), descriptors);

	uint64_t ticks = heap_now().ticks;

	use_mixed_sizes(NULL);
	while (heap_now().ticks == ticks)
		usleep(POLL_US);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CHILD_TEST(it_takes_no_signal),
		CHILD_TEST(it_releases_idle_memory_holds_no_descriptor_and_stops_waking),
		CHILD_TEST(an_exited_thread_leaves_no_cache),
		CHILD_TEST(short_lived_threads_grow_no_large_buckets),
		CHILD_TEST(nor_do_threads_that_only_free),
		CHILD_TEST(work_gains_no_thread),
		CHILD_TEST(forked_child_of_a_threaded_process_gains_no_thread),
		CHILD_TEST(background_off_keeps_it_away),
		CHILD_TEST(it_is_gone_once_the_last_other_thread_is_joined),
		POLICY_TEST(beside_threads_that_never_call_it_only_comes_to_read_the_limit, MOCKED),
		CHILD_TEST(the_process_ends_after_pthread_exit),
	};

	return RUN_TESTS(tests);
}
