/*
 * respond.c: the answers to the pool's hook.
 */
#include <errno.h>

#include "os/conf.h"
#include "pool/ledger.h"
#include "reclaim/reclaim.h"

#define FIRST_GROWTH_STEP_BYTES (2 * MIB)
/* While the helper is in charge. Small, so that keep_free holds again soon after it has left. */
#define ALLOWANCE_WITH_HELPER_BYTES (4 * MIB)
/* Threads without a virtual CPU have no allowance, so they share this one. */
#define SHARED_ALLOWANCE_BYTES MIB

void
reclaim_poke(void)
{
	atomic_store(&hook.alloc_due_ms, 0);
	atomic_store(&hook.free_due_ms, 0);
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

	step = min_size(step, pressure_check_growth(bytes));
	duty_tell_observer(DUTY_GROWTH);
	poke(&hook.growth_mark, grown + step + (bytes < step ? bytes : 0));
}

static size_t
on_surplus(size_t bytes)
{
	static _Atomic size_t shared_bytes;

	/* Under the stepped clock, virtual CPUs stand for threads, and steps for their helper. */
	if (helper_is_running() ||
	    (clock_is_stepped() && peek(&vcpus.in_use) > peek(&vcpus.threads) + 1))
		return ALLOWANCE_WITH_HELPER_BYTES;
	if (thread_bound() == &vcpu_placeholder) {
		if (tally(&shared_bytes, bytes) + bytes < SHARED_ALLOWANCE_BYTES)
			return 0;
		poke(&shared_bytes, 0);
	}
	return idle_enforce_bound();
}

static void
on_time(enum hook_event event)
{
	if (helper_is_running()) {
		helper_note_activity();
		return;
	}
	uint64_t ticks = peek(&reclaim_counts.ticks);

	duty_run(REACH_PLAIN_ZONES);
	/* A free leaves the other deadline alone, since it cannot start a helper. */
	poke(&hook.free_due_ms, duty_due_ms());
	if (event == HOOK_ALLOC_TIME)
		poke(&hook.alloc_due_ms, duty_due_ms());
	if (ticks != peek(&reclaim_counts.ticks)) {
		size_t allowance = idle_enforce_bound();
		struct uma_vcpu *vcpu = thread_bound();

		if (vcpu != &vcpu_placeholder)
			vcpu->allowance_bytes = vcpu->full_allowance_bytes = allowance;
	}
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
	if (event == HOOK_SURPLUS)
		return on_surplus(bytes);
	if (event == HOOK_GROWING)
		on_growth(bytes);
	else
		on_time(event);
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
