/*
 * duty.c: work that falls due with time. The helper thread does it if there is one, and otherwise
 * whichever slow path notices, or the caller of uma_clock_step().
 */
#include "os/slice.h"
#include "reclaim/reclaim.h"

#define RECLAIM_INTERVAL_MS 1000

static _Atomic uint64_t next_tick_ms, next_reclaim_ms;
static _Atomic bool reclaim_wanted, more_to_release, tick_is_untold;
void (*_Atomic duty_observer)(enum duty_occasion occasion);

/* Whether the time has come, in which case exactly one caller moves it on. */
static bool
claim(_Atomic uint64_t *due_ms, uint64_t interval_ms)
{
	uint64_t now_ms = clock_ms(), then_ms = peek(due_ms);

	return now_ms >= then_ms &&
	    atomic_compare_exchange_strong(due_ms, &then_ms, now_ms + interval_ms);
}

static void
call_observer(void)
{
	void (*observer)(enum duty_occasion) = atomic_load(&duty_observer);

	if (observer != NULL)
		observer(atomic_exchange(&tick_is_untold, false) ? DUTY_TICK : DUTY_GROWTH);
}

/* It opens files. The program asked for them, so they are written even with no safe place to. */
void
duty_tell_observer(enum duty_occasion occasion)
{
	if (atomic_load(&duty_observer) == NULL)
		return;
	if (occasion == DUTY_TICK)
		atomic_store(&tick_is_untold, true);
	if (!company_run_errand(call_observer))
		call_observer();
}

void
duty_restart(void)
{
	poke(&next_tick_ms, clock_ms() + TICK_MS);
}

void
duty_request_reclaim(void)
{
	atomic_store(&reclaim_wanted, true);
}

bool
duty_reclaim_is_requested(void)
{
	return atomic_load(&reclaim_wanted);
}

uint64_t
duty_due_ms(void)
{
	if (idle_tick_is_unfinished())
		return 0;
	if (atomic_load(&reclaim_wanted))
		return min_size(peek(&next_tick_ms), peek(&next_reclaim_ms));
	return peek(&next_tick_ms);
}

void
duty_run_maxactions(void)
{
	struct uma_zone *zone;

	ZONE_FOREACH (zone, slot) {
		limit_run_maxaction(zone);
	}
}

bool
duty_run(enum reach reach)
{
	/* FreeBSD's worker. The program asked for it, so it reaches every zone that it can. */
	if (atomic_load(&reclaim_wanted) && hook_callback_depth == 0 &&
	    claim(&next_reclaim_ms, RECLAIM_INTERVAL_MS)) {
		atomic_store(&reclaim_wanted, false);
		tally(&reclaim_counts.worker_runs, 1);
		slice_lift();
		lowmem_notify(UMA_PRESSURE_CRITICAL);
		reclaim_all(UMA_RECLAIM_DRAIN_CPU, UMA_ANYDOMAIN);
	}
	/* Only calls bring a tick on time where there is no helper. */
	const bool after_sleep = !thread_is_helper && clock_ms() >= peek(&next_tick_ms) + TICK_MS;

	if (claim(&next_tick_ms, TICK_MS)) {
		pressure_tick(reach);
		poke(&more_to_release, idle_tick(reach, after_sleep));
		duty_tell_observer(DUTY_TICK);
	} else {
		idle_finish_tick(reach);
	}
	return peek(&more_to_release) || atomic_load(&reclaim_wanted);
}
