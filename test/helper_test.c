/*
 * helper_test.c: the helper thread, on the real clock. Each test runs in a child of a process that
 * has not used the library, and the slow one sleeps nearly all the time.
 */
#include <dirent.h>
#include <signal.h>
#include <uma/conf.h>
#include <uma/pressure.h>
#include <unistd.h>

#include "os/clock.h"
#include "support/crowd.h"
#include "support/heap.h"

#define PROMISED_MS 10000
#define OVER_A_TICK_US 2300000
#define POLL_US 20000

#define CHILD_TEST(body)                                                                \
	{                                                                               \
		.name = #body, .test_func = in_a_child, .initial_state = (void *)(body) \
	}
/* One that a sanitizer's own thread would upset. */
#define COUNTING_TEST(body)                                                                    \
	{                                                                                      \
		.name = #body, .test_func = without_sanitizer, .initial_state = (void *)(body) \
	}

static struct crowd crowd;

static void
in_a_child(void **state)
{
	assert_passed_or_skip(child_run((child_body *)*state, NULL));
}

static void
without_sanitizer(void **state)
{
	if (SANITIZER_HAS_SHADOW)
		skip();
	in_a_child(state);
}

/* What follows `key` in a thread's status, or NULL. */
static const char *
status_after(long thread, const char *key)
{
	static __thread char text[4096];

	snprintf(text, sizeof(text), "%s/%ld/status", proc_self("task"), thread);
	FILE *file = fopen(text, "re");

	if (file == NULL)
		return NULL;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	const char *field = strstr(text, key);

	return field != NULL ? field + strlen(key) : NULL;
}

static uint64_t
status_field(long thread, const char *key, int base)
{
	const char *text = status_after(thread, key);

	assert_non_null(text);
	return strtoull(text, NULL, base);
}

static size_t
count_entries(const char *path)
{
	struct dirent **entries;
	int count = scandir(path, &entries, NULL, NULL);

	assert_true(count >= 2);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return (size_t)count - 2;
}

/* Its thread id, or 0. */
static long
find_helper(void)
{
	DIR *tasks = opendir(proc_self("task"));
	long found = 0;

	assert_non_null(tasks);
	for (const struct dirent *entry; (entry = readdir(tasks)) != NULL;) {
		long thread = strtol(entry->d_name, NULL, 10);

		if (status_after(thread, "Name:\tuma-reclaim\n") != NULL)
			found = thread;
	}
	closedir(tasks);
	return found;
}

static long
await_helper(void)
{
	while (find_helper() == 0)
		usleep(POLL_US);
	return find_helper();
}

static void
use_mixed_sizes(void)
{
	churn(2 * MIB, MIXED_SIZES);
}

static void
do_nothing(void)
{
}

static void
ignore_pressure(void *arg, enum uma_pressure level)
{
	(void)arg, (void)level;
}

static void
work_gains_no_thread(void *unused)
{
	size_t threads = count_entries(proc_self("task"));

	(void)unused;
	uma_lowmem_register(ignore_pressure, NULL);
	churn(64 * MIB, MIXED_SIZES);
	uma_reclaim_wakeup();
	use_mixed_sizes();
	assert_int_equal(count_entries(proc_self("task")), threads);
	assert_in_range(free_bytes(), 0, 32 * MIB);
}

static void
forked_child_of_a_threaded_process_gains_no_thread(void *unused)
{
	crowd_gather(&crowd, 2, use_mixed_sizes);
	await_helper();
	assert_child_succeeds(work_gains_no_thread, unused, NULL);
}

static void
background_off_keeps_it_away(void *unused)
{
	assert_int_equal(uma_conf_set("background=off", NULL), 0);
	crowd_gather(&crowd, 2, do_nothing);
	work_gains_no_thread(unused);
}

static void
it_starts_beside_threads_that_never_allocate(void *unused)
{
	(void)unused;
	skip_if(access("/proc/self", F_OK) != 0); /* Only it tells of such threads. */
	use_mixed_sizes();
	crowd_gather(&crowd, 1, do_nothing);
	size_t threads = count_entries(proc_self("task"));

	churn(16 * MIB, MIXED_SIZES);
	assert_int_equal(count_entries(proc_self("task")), threads + 1);
}

static void
it_takes_no_signal(void *unused)
{
	sigset_t signals;
	int received;

	(void)unused;
	crowd_gather(&crowd, 2, use_mixed_sizes);
	uint64_t blocked = status_field(await_helper(), "SigBlk:", 16);

	for (int signal = 1; signal <= SIGRTMAX; signal++) {
		if (signal != SIGKILL && signal != SIGSTOP &&
		    (signal <= SIGSYS || signal >= SIGRTMIN))
			assert_true(blocked >> (signal - 1) & 1);
	}
	/* Its default action would end the process, if any thread could take it. */
	crowd_dismiss(&crowd);
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	kill(getpid(), SIGUSR1);
	assert_int_equal(sigwait(&signals, &received), 0);
}

static void *
outlive_main(void *main_thread)
{
	use_mixed_sizes();
	REQUIRE(pthread_join(*(pthread_t *)main_thread, NULL) == 0);
	use_mixed_sizes();
	return NULL;
}

static void
the_process_ends_after_pthread_exit(void *unused)
{
	static pthread_t main_thread, thread;

	(void)unused;
#ifndef __GLIBC__
	skip_if(true); /* musl 1.2.3 itself hangs if the thread that forked exits first. */
#endif
	main_thread = pthread_self();
	use_mixed_sizes();
	assert_int_equal(pthread_create(&thread, NULL, outlive_main, &main_thread), 0);
	await_helper();
	pthread_exit(NULL);
}

static void
it_releases_idle_memory_holds_no_descriptor_and_stops_waking(void *unused)
{
	skip_without_membarrier();
	size_t descriptors = count_entries(proc_self("fd"));

	(void)unused;
	use_mixed_sizes();
	crowd_gather(&crowd, 32, use_mixed_sizes);
	uint64_t deadline_ms = clock_real_ms() + PROMISED_MS, switches;
	long helper = await_helper();

	assert_true(free_bytes() > MIB);
	while (free_bytes() != 0) {
		assert_true(clock_real_ms() < deadline_ms);
		usleep(POLL_US);
	}
	assert_true(rss_is_within(heap_now().resident_bytes));
	/* If it never stops, the child's alarm ends this. */
	do {
		switches = status_field(helper, "\nvoluntary_ctxt_switches:", 10);
		usleep(OVER_A_TICK_US);
	} while (switches != status_field(helper, "\nvoluntary_ctxt_switches:", 10));
	assert_int_equal(find_helper(), helper);
	assert_int_equal(count_entries(proc_self("fd")), descriptors);

	uint64_t ticks = heap_now().ticks;

	use_mixed_sizes();
	while (heap_now().ticks == ticks)
		usleep(POLL_US);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CHILD_TEST(it_takes_no_signal),
		CHILD_TEST(it_releases_idle_memory_holds_no_descriptor_and_stops_waking),
		COUNTING_TEST(work_gains_no_thread),
		COUNTING_TEST(forked_child_of_a_threaded_process_gains_no_thread),
		COUNTING_TEST(background_off_keeps_it_away),
		COUNTING_TEST(it_starts_beside_threads_that_never_allocate),
		COUNTING_TEST(the_process_ends_after_pthread_exit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
