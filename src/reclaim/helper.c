/*
 * helper.c: the thread that gives memory back while the program makes no calls.
 *
 * It exists only beside other threads, blocks every signal, keeps no descriptor and has no virtual
 * CPU. With nothing left to release it sleeps until the next slow path. It must never keep the
 * process alive, so it sleeps like that only while it can count on hearing of the main thread's
 * exit, and otherwise leaves.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "os/conf.h"
#include "reclaim/reclaim.h"

#define STACK_BYTES MIB /* The program's callbacks run on it. */
#define RESTART_INTERVAL_MS 1000
#define COARSE_CLOCK_MS 10
/* Either side may be in a callback that waits for a lock which the other holds. */
#define PATIENCE_MS 1000
#define TICKS_TO_RELEASE_ALL 4

static _Atomic bool running, stopped, maxactions_wanted;
static _Atomic uint32_t wakeups, interruptions;
static _Atomic bool in_round; /* It may have items that are in neither a cache nor a slab. */
static _Atomic unsigned program_reclaims;
static THREAD_LOCAL bool is_helper;
static _Atomic uint64_t next_start_ms;

bool
helper_is_running(void)
{
	return atomic_load(&running) && !atomic_load(&stopped);
}

size_t
helper_count_other_threads(void)
{
	size_t threads = os_thread_count();

	return threads != 0 ? threads - atomic_load(&running) : peek(&vcpus.threads);
}

void
helper_wake(void)
{
	atomic_fetch_add(&wakeups, 1);
	os_wake(&wakeups, 1);
}

bool
helper_take_maxactions(void)
{
	if (!helper_is_running())
		return false;
	if (!atomic_exchange(&maxactions_wanted, true))
		helper_wake();
	return helper_is_running();
}

/* Whether slow paths should report to the hook. */
static void
listen(bool listening)
{
	atomic_store(&hook.alloc_due_ms, listening ? 0 : HOOK_NEVER);
	atomic_store(&hook.free_due_ms, listening ? 0 : HOOK_NEVER);
}

void
helper_note_activity(void)
{
	listen(false);
	helper_wake();
}

static bool
is_wanted(void)
{
	return conf.background && !atomic_load(&stopped) && atomic_load(&interruptions) == 0 &&
	    !clock_is_stepped() && peek(&vcpus.threads) != 0;
}

/*
 * After a tick, returns whether it is safe to sleep until a slow path. One may have begun before
 * listening did, so a second tick must find nothing too.
 */
static bool
settle(bool busy)
{
	bool was_listening = atomic_load(&hook.free_due_ms) == 0;

	if (busy || !was_listening)
		listen(!busy);
	return !busy && was_listening;
}

/* Sequentially consistent with helper_stand_aside(): at least one side sees the other. */
static void
begin_round(void)
{
	struct patience patience = { .limit_ms = PATIENCE_MS };

	atomic_store(&in_round, true);
	for (bool patient = true; patient && atomic_load(&program_reclaims) != 0;) {
		atomic_store(&in_round, false);
		patient = os_wait_longer(&patience);
		atomic_store(&in_round, true);
	}
}

void
helper_stand_aside(void)
{
	struct patience patience = { .limit_ms = PATIENCE_MS };

	atomic_fetch_add(&program_reclaims, 1);
	while (!is_helper && atomic_load(&in_round) && os_wait_longer(&patience))
		continue;
}

/* Stops at zero, for a callback that forked. */
void
helper_carry_on(void)
{
	if (peek(&program_reclaims) != 0)
		atomic_fetch_sub(&program_reclaims, 1);
}

static void
serve(void)
{
	bool settled = false;

	for (;;) {
		uint32_t seen = atomic_load(&wakeups);
		uint64_t ticks = peek(&reclaim_counts.ticks);

		if (!is_wanted())
			return;
		if (atomic_exchange(&maxactions_wanted, false))
			duty_run_maxactions();
		begin_round();
		bool busy = duty_run(REACH_ALL_ZONES);

		atomic_store(&in_round, false);
		uint64_t timeout_us = (excess(duty_due_ms(), clock_ms()) + COARSE_CLOCK_MS) * 1000;

		if (ticks != peek(&reclaim_counts.ticks))
			settled = settle(busy);
		if (settled && !busy && atomic_load(&hook.free_due_ms) == 0) {
			if (!thread_main_is_attached() || helper_count_other_threads() < 2)
				return;
			/* Callbacks answer pressure from outside, and fast paths move counters. */
			if ((!lowmem_has_callbacks() || !conf.watch_pressure) &&
			    peek(&duty_observer) == NULL)
				timeout_us = OS_FOREVER;
		}
		os_wait(&wakeups, seen, timeout_us);
	}
}

static void *
helper_main(void *unused)
{
	(void)unused;
	prctl(PR_SET_NAME, "uma-reclaim", 0L, 0L, 0L);
	is_helper = true;
	thread_pause();
	serve();
	begin_round();
	/* The last thread with a cache has gone, and none may call again. */
	for (unsigned i = 0; i < TICKS_TO_RELEASE_ALL && peek(&vcpus.threads) == 0; i++)
		idle_tick(REACH_PLAIN_ZONES);
	atomic_store(&in_round, false);
	atomic_store(&running, false);
	if (atomic_exchange(&maxactions_wanted, false) && !atomic_load(&stopped))
		duty_run_maxactions();
	reclaim_poke();
	return NULL;
}

static bool
start_thread(void)
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all, old;

	if (!os_permit(OS_THREAD) || pthread_attr_init(&attributes) != 0)
		return false;
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	bool started = pthread_create(&thread, &attributes, helper_main, NULL) == 0;

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attributes);
	return started;
}

void
helper_consider_starting(void)
{
	if (os_never_threaded() || !is_wanted() || lock_thread_is_forking ||
	    atomic_load(&running) || clock_ms() < peek(&next_start_ms) ||
	    helper_count_other_threads() < 2 || atomic_exchange(&running, true))
		return;
	int saved_errno = errno;

	poke(&next_start_ms, clock_ms() + RESTART_INTERVAL_MS);
	listen(false);
	if (!start_thread())
		atomic_store(&running, false);
	errno = saved_errno;
}

void
helper_stop(void)
{
	atomic_store(&stopped, true);
	if (atomic_load(&running))
		helper_wake();
}

void
helper_stop_and_wait(void)
{
	if (is_helper)
		return;
	atomic_fetch_add(&interruptions, 1);
	helper_wake();
	for (unsigned round = 0; atomic_load(&running); round++)
		os_back_off(round);
}

void
helper_allow(void)
{
	if (!is_helper)
		atomic_fetch_sub(&interruptions, 1);
	poke(&next_start_ms, 0);
	reclaim_poke();
}

void
helper_after_fork(void)
{
	atomic_store(&in_round, false);
	atomic_store(&program_reclaims, 0);
	atomic_store(&running, false);
	poke(&next_start_ms, 0);
	reclaim_poke();
}
