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

/* In each case one thread acts for all. */
static void
sweep_for_growth(size_t bytes)
{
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
enforce_allowance(size_t bytes)
{
	static _Atomic size_t shared_bytes;

	if (thread_bound() == &vcpu_placeholder) {
		if (tally(&shared_bytes, bytes) + bytes < SHARED_ALLOWANCE_BYTES)
			return;
		poke(&shared_bytes, 0);
	}
	keep_enforce(bytes);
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

/* False if the thread may not reclaim now. Or else it is paused until end_reclaim(). */
static bool
begin_reclaim(enum call_side side, int *saved_errno)
{
	ASSERT(no_lock_is_held());
	if (thread_is_paused() || this_thread.is_forking)
		return false;
	*saved_errno = errno;
	thread_pause();
	this_thread.is_freeing = side == IN_FREE;
	return true;
}

/* Out of line, since a callback may have moved its caller to another thread. */
static NOINLINE void
end_reclaim(int saved_errno)
{
	slice_lift();
	this_thread.is_freeing = false;
	thread_resume();
	errno = saved_errno;
}

static void
run_slice(enum call_side side, void (*work)(size_t bytes), size_t bytes)
{
	int saved_errno;

	if (!begin_reclaim(side, &saved_errno))
		return;
	slice_begin(conf.heap.slice_reclaim ? SLICE_US : 0);
	work(bytes);
	end_reclaim(saved_errno);
}

static void
on_growing(size_t bytes)
{
	run_slice(IN_ALLOC, sweep_for_growth, bytes);
}

static void
on_freed(size_t bytes)
{
	run_slice(IN_FREE, enforce_allowance, bytes);
}

static void
give_up_surplus(size_t bytes)
{
	ledger_limit_earned(0);
	enforce_allowance(bytes);
}

static void
on_oneway_over(void)
{
	run_slice(IN_ALLOC, give_up_surplus, 0);
}

static void
on_time_due(enum call_side side)
{
	int saved_errno;

	if (!begin_reclaim(side, &saved_errno))
		return;
	if (helper_is_running()) {
		helper_note_activity();
	} else {
		slice_begin(conf.heap.slice_reclaim ? SLICE_US : 0);
		timer_run(REACH_PLAIN_ZONES);
		/* A free leaves the other deadline alone, since it cannot start a helper. */
		poke(&upcall_marks.free_due_ms, timer_due_ms());
		if (side == IN_ALLOC)
			poke(&upcall_marks.alloc_due_ms, timer_due_ms());
		keep_enforce(0);
		threads_note_allocation();
	}
	end_reclaim(saved_errno);
}

static bool
on_exhausted(size_t bytes, unsigned step)
{
	int saved_errno;

	if (!begin_reclaim(IN_ALLOC, &saved_errno))
		return false;
	if (step == 0)
		reclaim_end_quarantine();
	bool again = pressure_exhausted(bytes, step);

	end_reclaim(saved_errno);
	return again;
}

static bool
on_fragmented(size_t bytes)
{
	int saved_errno;

	if (!begin_reclaim(IN_ALLOC, &saved_errno))
		return false;
	bool again = pressure_fragmented(bytes);

	end_reclaim(saved_errno);
	return again;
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
