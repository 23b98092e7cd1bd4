/*
 * respond.c: the answers to the pool's hook.
 */
#include <errno.h>

#include "conf/conf.h"
#include "os/slice.h"
#include "pool/ledger.h"
#include "reclaim/reclaim.h"

#define FIRST_GROWTH_STEP_BYTES (2 * MIB)
/* Threads without a virtual CPU have no allowance, so they share this one. */
#define SHARED_ALLOWANCE_BYTES MIB

void
reclaim_poke(void)
{
	atomic_store(&hook.alloc_due_ms, 0);
	atomic_store(&hook.free_due_ms, 0);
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
on_growth(size_t bytes)
{
	uint64_t mark = peek(&hook.growth_mark), grown = peek(&ledger.grown_bytes);
	uint64_t due_us = peek(&hook.growth_due_us), now_us = clock_us();

	if (now_us >= due_us &&
	    atomic_compare_exchange_strong(&hook.growth_due_us, &due_us, now_us + 1000))
		poke(&hook.growth_due_us, now_us + idle_recover_stranded());
	if (grown + bytes < mark ||
	    !atomic_compare_exchange_strong(&hook.growth_mark, &mark, grown + bytes + MIB))
		return;
	size_t step = idle_sweep_before_growth(bytes);

	keep_before_growth(bytes);
	step = min_size(step, pressure_check_growth(bytes));
	duty_tell_observer(DUTY_GROWTH);
	poke(&hook.growth_mark, grown + step + (bytes < step ? bytes : 0));
}

static void
on_surplus(size_t bytes)
{
	static _Atomic size_t shared_bytes;

	if (thread_bound() == &vcpu_placeholder) {
		if (tally(&shared_bytes, bytes) + bytes < SHARED_ALLOWANCE_BYTES)
			return;
		poke(&shared_bytes, 0);
	}
	keep_enforce(bytes);
}

static void
on_time(enum hook_event event)
{
	if (helper_is_running()) {
		helper_note_activity();
		return;
	}
	duty_run(REACH_PLAIN_ZONES);
	/* A free leaves the other deadline alone, since it cannot start a helper. */
	poke(&hook.free_due_ms, duty_due_ms());
	if (event == HOOK_ALLOC_TIME)
		poke(&hook.alloc_due_ms, duty_due_ms());
	keep_enforce(0);
	company_note_allocation();
}

static void
on_threads(void)
{
	company_join();
	if (!helper_is_running())
		poke(&hook.alloc_due_ms, 0);
}

void
reclaim_request(void)
{
	duty_request_reclaim();
	reclaim_hurry();
}

void
reclaim_note_settings(void)
{
	thread_pause();
	if (conf.memory_limit != 0 && ledger_room() == 0)
		pressure_apply(UMA_PRESSURE_CRITICAL, REACH_PLAIN_ZONES);
	thread_resume();
	poke(&hook.growth_mark, 0);
	company_adjust();
	if (helper_is_running())
		helper_wake();
}

static size_t
respond_paused(enum hook_event event, size_t bytes, unsigned attempt)
{
	if (event == HOOK_EXHAUSTED && attempt == 0)
		reclaim_end_quarantine();
	if (event == HOOK_EXHAUSTED)
		return pressure_exhausted(bytes, attempt);
	if (event == HOOK_FRAGMENTED)
		return pressure_fragmented(bytes);
	slice_begin();
	if (event == HOOK_WATCH_OVER)
		ledger_limit_earned(0);
	if (event == HOOK_SURPLUS || event == HOOK_WATCH_OVER)
		on_surplus(bytes);
	else if (event == HOOK_GROWING)
		on_growth(bytes);
	else
		on_time(event);
	slice_lift();
	return 0;
}

static size_t
respond(enum hook_event event, size_t bytes, unsigned attempt)
{
	lock_check_none_held();
	switch (event) {
	case HOOK_THREADS:
		on_threads();
		return 0;
	case HOOK_OVER_SOFT_LIMIT:
		if (!duty_reclaim_is_requested())
			reclaim_request();
		return 0;
	case HOOK_THREAD_EXIT:
		company_leave();
		return 0;
	case HOOK_CALLBACKS:
		company_note_callbacks();
		return 0;
	case HOOK_DEFER:
		return helper_take_maxactions();
	case HOOK_SWEEPING:
		return helper_is_running();
	case HOOK_COMPANY:
		return company_size() > 1;
	default:
		break;
	}
	if (thread_is_paused() || lock_thread_is_forking)
		return 0;
	int saved_errno = errno;

	thread_pause();
	company_thread_is_freeing = event == HOOK_SURPLUS || event == HOOK_FREE_TIME;
	size_t answer = respond_paused(event, bytes, attempt);

	company_thread_is_freeing = false;
	thread_resume();
	errno = saved_errno;
	return answer;
}

void
reclaim_init(void)
{
	hook.call = respond;
	os_threads_init();
	poke(&hook.growth_mark, FIRST_GROWTH_STEP_BYTES);
}
