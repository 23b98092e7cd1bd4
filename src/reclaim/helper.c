/*
 * helper.c: what the helpers do. They block every signal and have no virtual CPU. With nothing left
 * to release they sleep until the next slow path.
 */
#include "conf/conf.h"
#include "os/slice.h"
#include "reclaim/reclaim.h"

#define COARSE_CLOCK_MS 10
/* Either side may be in a callback that waits for a lock which the other holds. */
#define PATIENCE_MS 1000
/* A file job takes a hundredth of this, unless the reclaimer is busy. */
#define FILE_JOB_WAIT_US 3000

struct helper helpers[HELPER_ROLES];
_Atomic bool helpers_have_stand_in;
_Atomic uint32_t helper_wakeups;

static _Atomic bool stopped, maxactions_wanted, shares_descriptors;
static _Atomic uint32_t file_jobs_done;
static void (*_Atomic next_file_job)(void);
static _Atomic unsigned in_round; /* So many may have items that are in no cache and no slab. */
static _Atomic unsigned program_reclaims;

static bool
is_running(enum helper_role role)
{
	return atomic_load(&helpers[role].state) == HELPER_RUNNING && !atomic_load(&stopped);
}

bool
helper_is_running(void)
{
	return is_running(HELPER_RECLAIMER) && !peek(&helpers_have_stand_in);
}

void
helper_wake(void)
{
	atomic_fetch_add(&helper_wakeups, 1);
	os_wake(&helper_wakeups, HELPER_ROLES);
}

bool
helper_take_maxactions(void)
{
	if (!is_running(HELPER_CALLER))
		return false;
	if (!atomic_exchange(&maxactions_wanted, true))
		helper_wake();
	return is_running(HELPER_CALLER);
}

/* Each file job comes up again and again, so one that finds another waiting is dropped. */
bool
helper_take_file_job(void (*job)(void))
{
	uint32_t done = atomic_load(&file_jobs_done);
	void (*none)(void) = NULL;

	if (this_thread.has_own_descriptors) {
		job();
		return true;
	}
	if (!is_running(HELPER_RECLAIMER) || atomic_load(&shares_descriptors))
		return false;
	if (atomic_compare_exchange_strong(&next_file_job, &none, job)) {
		helper_wake();
		os_wait(&file_jobs_done, done, FILE_JOB_WAIT_US);
	}
	return true;
}

static void
run_file_job(void)
{
	void (*job)(void) = atomic_load(&next_file_job);

	if (job == NULL)
		return;
	if (this_thread.has_own_descriptors)
		job();
	atomic_store(&next_file_job, NULL);
	atomic_fetch_add(&file_jobs_done, 1);
	os_wake(&file_jobs_done, SIZE_MAX);
}

/* Whether slow paths should make their upcall. */
static void
listen(bool listening)
{
	atomic_store(&upcall_marks.alloc_due_ms, listening ? 0 : UPCALL_NEVER);
	atomic_store(&upcall_marks.free_due_ms, listening ? 0 : UPCALL_NEVER);
}

void
helper_note_activity(void)
{
	listen(false);
	helper_wake();
}

/*
 * After a tick, returns whether it is safe to sleep until a slow path. One may have begun before
 * listening did, so a second tick must find nothing too.
 */
static bool
settle(bool busy)
{
	bool was_listening = atomic_load(&upcall_marks.free_due_ms) == 0;

	if (busy || !was_listening)
		listen(!busy);
	return !busy && was_listening;
}

/* Sequentially consistent with helper_stand_aside(): at least one side sees the other. */
static void
begin_round(void)
{
	struct patience patience = { .limit_ms = PATIENCE_MS };

	atomic_fetch_add(&in_round, 1);
	for (bool patient = true; patient && atomic_load(&program_reclaims) != 0;) {
		atomic_fetch_sub(&in_round, 1);
		patient = os_wait_longer(&patience);
		atomic_fetch_add(&in_round, 1);
	}
}

void
helper_stand_aside(void)
{
	atomic_fetch_add(&program_reclaims, 1);
	if (!this_thread.is_helper)
		os_wait_for_zero(&in_round, PATIENCE_MS);
	slice_lift(); /* A callback may be asking. */
	thread_pause();
}

void
helper_carry_on(void)
{
	thread_resume();
	count_down(&program_reclaims);
}

/* Does what is due, and returns for how long to sleep. */
static uint64_t
run_round(enum reach reach, bool *settled)
{
	uint64_t ticks = peek(&reclaim_counts.ticks);

	begin_round();
	bool busy = timer_run(reach);

	keep_enforce(0);
	atomic_fetch_sub(&in_round, 1);
	if (ticks != peek(&reclaim_counts.ticks))
		*settled = settle(busy);
	if (*settled && !busy && atomic_load(&upcall_marks.free_due_ms) == 0) {
		threads_recount();
		/* Callbacks answer pressure from outside, and fast paths move counters. */
		if ((!lowmem_has_callbacks() || !conf.watch_pressure) &&
		    peek(&upcalls.save_stats) == NULL)
			return OS_FOREVER;
	}
	return (excess(timer_due_ms(), clock_ms()) + COARSE_CLOCK_MS) * 1000;
}

void *
helper_main(void *helper)
{
	struct helper *self = helper;
	const bool is_caller = self == &helpers[HELPER_CALLER];
	bool settled = false;

	this_thread.is_helper = true;
	thread_pause();
	if (!is_caller && !os_thread_leave_descriptors())
		atomic_store(&shares_descriptors, true);
	os_thread_begin(&self->thread, is_caller ? HELPER_CALLER_NAME : HELPER_RECLAIMER_NAME);
	for (;;) {
		uint32_t seen = atomic_load(&helper_wakeups);
		uint64_t timeout_us = OS_FOREVER;
		bool leaving = atomic_compare_exchange_strong(
		    &self->state, &(unsigned){ HELPER_DISMISSED }, HELPER_LEFT);

		if (!is_caller)
			run_file_job();
		else if (atomic_exchange(&maxactions_wanted, false) && !atomic_load(&stopped))
			timer_run_maxactions();
		if (leaving)
			break;
		if (helper_is_running() && (is_caller || !is_running(HELPER_CALLER)))
			timeout_us =
			    run_round(is_caller ? REACH_ALL_ZONES : REACH_PLAIN_ZONES, &settled);
		if (atomic_load(&self->state) == HELPER_RUNNING)
			os_wait(&helper_wakeups, seen, timeout_us);
	}
	reclaim_poke();
	/* The other may have its work to take over, or be dismissed too. */
	helper_wake();
	return NULL;
}

void
helper_stop(void)
{
	atomic_store(&stopped, true);
}

void
helper_after_fork(void)
{
	atomic_store(&in_round, 0);
	atomic_store(&program_reclaims, 0);
	atomic_store(&next_file_job, NULL);
	reclaim_poke();
}
