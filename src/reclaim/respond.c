/*
 * respond.c: the answers to the upcalls.
 */
#include <errno.h>

#include "conf/conf.h"
#include "os/slice.h"
#include "pool/ledger.h"
#include "reclaim/reclaim.h"

void
reclaim_poke(void)
{
	atomic_store(&upcall_marks.alloc_due_ms, 0);
	atomic_store(&upcall_marks.free_due_ms, 0);
}

void
reclaim_hurry(void)
{
	if (helper_is_running())
		helper_wake();
	else
		reclaim_poke();
}

void
reclaim_note_settings(void)
{
	thread_pause();
	if (conf.memory_limit != 0 && ledger_room() == 0)
		pressure_apply(UMA_PRESSURE_CRITICAL, REACH_PLAIN_ZONES);
	thread_resume();
	poke(&upcall_marks.growth_bytes, 0);
	poke(&upcall_marks.growth_due_us, 0);
	if (helper_is_running())
		helper_wake();
}

/* Out of line, since a callback may have moved its caller to another thread. */
static NOINLINE void
end_reclaim(const int *saved_errno)
{
	slice_lift();
	this_thread.is_freeing = false;
	thread_resume();
	errno = *saved_errno;
}

static int
begin_reclaim(enum call_side side, uint64_t slice_us)
{
	ASSERT(no_lock_is_held());
	thread_pause();
	this_thread.is_freeing = side == IN_FREE;
	slice_begin(conf.heap.slice_reclaim ? slice_us : 0);
	return errno;
}

/* Returns `...` if the thread may not reclaim now, and else pauses it for the rest of the call. */
#define RECLAIM_SCOPE(side, slice_us, ...)                                  \
	if (thread_is_paused() || this_thread.is_forking)                   \
		return __VA_ARGS__;                                         \
	[[gnu::cleanup(end_reclaim), maybe_unused]] const int saved_errno = \
	    begin_reclaim(side, slice_us)

/* In each case one thread acts for all. */
static void
on_growing(size_t bytes)
{
	RECLAIM_SCOPE(IN_ALLOC, SLICE_US);
	uint64_t mark = peek(&upcall_marks.growth_bytes), grown = peek(&ledger.grown_bytes);
	uint64_t due_us = peek(&upcall_marks.growth_due_us), now_us = clock_us();

	if (now_us >= due_us &&
	    atomic_compare_exchange_strong(&upcall_marks.growth_due_us, &due_us, now_us + 1000))
		poke(&upcall_marks.growth_due_us,
		    conf.heap.growth_steals ? now_us + idle_recover_stranded() : UINT64_MAX);
	if (grown + bytes < mark ||
	    !atomic_compare_exchange_strong(&upcall_marks.growth_bytes, &mark, grown + bytes + MIB))
		return;
	size_t step =
	    conf.heap.growth_sweeps ? idle_sweep_before_growth(bytes) : LEAST_SWEEP_STEP_BYTES;

	keep_before_growth(bytes);
	step = min_size(step, pressure_check_growth(bytes));
	timer_save_stats(false);
	poke(&upcall_marks.growth_bytes, grown + step + (bytes < step ? bytes : 0));
}

static void
on_freed(size_t bytes)
{
	static _Atomic size_t shared_bytes;

	RECLAIM_SCOPE(IN_FREE, SLICE_US);
	if (thread_bound() == &vcpu_placeholder) {
		if (tally(&shared_bytes, bytes) + bytes < SHARED_ALLOWANCE_BYTES)
			return;
		poke(&shared_bytes, 0);
	}
	keep_enforce(bytes);
}

static void
on_oneway_over(void)
{
	RECLAIM_SCOPE(IN_ALLOC, SLICE_US);
	ledger_limit_earned(0);
	keep_enforce(0);
}

static void
on_time_due(enum call_side side)
{
	RECLAIM_SCOPE(side, SLICE_US);
	if (helper_is_running()) {
		helper_note_activity();
		return;
	}
	timer_run(REACH_PLAIN_ZONES);
	/* A free leaves the other deadline alone, since it cannot start a helper. */
	poke(&upcall_marks.free_due_ms, timer_due_ms());
	if (side == IN_ALLOC)
		poke(&upcall_marks.alloc_due_ms, timer_due_ms());
	keep_enforce(0);
	threads_note_allocation();
}

static bool
on_exhausted(size_t bytes, unsigned step)
{
	RECLAIM_SCOPE(IN_ALLOC, 0, false);
	if (step == 0)
		reclaim_end_quarantine();
	return pressure_exhausted(bytes, step);
}

static bool
on_fragmented(size_t bytes)
{
	RECLAIM_SCOPE(IN_ALLOC, 0, false);
	return pressure_fragmented(bytes);
}

static void
on_thread_attached(void)
{
	threads_count_caller();
	if (!helper_is_running())
		poke(&upcall_marks.alloc_due_ms, 0);
}

static bool
has_other_threads(void)
{
	return threads_in_program() > 1;
}

void
reclaim_init(void)
{
	upcalls = (struct upcalls){
		.growing = on_growing,
		.exhausted = on_exhausted,
		.fragmented = on_fragmented,
		.freed = on_freed,
		.oneway_over = on_oneway_over,
		.time_due = on_time_due,
		.over_soft_limit = timer_request_reclaim,
		.thread_attached = on_thread_attached,
		.thread_exiting = threads_note_exit,
		.callbacks_in_use = threads_note_callbacks,
		.take_maxactions = helper_take_maxactions,
		.has_other_threads = has_other_threads,
	};
	os_threads_init();
	poke(&upcall_marks.growth_bytes, FIRST_GROWTH_STEP_BYTES);
}
