/*
 * timer.c: work that falls due with time. The helper thread does it if there is one, and otherwise
 * whichever slow path notices, or the caller of uma_clock_step().
 */
#include "os/slice.h"
#include "reclaim/reclaim.h"

#define RECLAIM_INTERVAL_MS 1000

static _Atomic uint64_t next_tick_ms, next_reclaim_ms;
static _Atomic bool reclaim_wanted, more_to_release, tick_is_untold;

static void
save_stats(void)
{
	void (*save)(bool is_tick) = atomic_load(&upcalls.save_stats);

	if (save != NULL)
		save(atomic_exchange(&tick_is_untold, false));
}

/* It opens files. The program asked for them, so they are written even with no safe place to. */
void
timer_save_stats(bool is_tick)
{
	if (atomic_load(&upcalls.save_stats) == NULL)
		return;
	if (is_tick)
		atomic_store(&tick_is_untold, true);
	if (!threads_run_file_job(save_stats))
		save_stats();
}

void
timer_restart(void)
{
	poke(&next_tick_ms, clock_ms() + TICK_MS);
}

void
timer_request_reclaim(void)
{
	if (!atomic_exchange(&reclaim_wanted, true))
		reclaim_hurry();
}

uint64_t
timer_due_ms(void)
{
	if (idle_tick_is_unfinished())
		return 0;
	if (atomic_load(&reclaim_wanted))
		return min_size(peek(&next_tick_ms), peek(&next_reclaim_ms));
	return peek(&next_tick_ms);
}

void
timer_run_maxactions(void)
{
	ZONE_FOREACH (zone) {
		limit_run_maxaction(zone);
	}
}

bool
timer_run(enum reach reach)
{
	ASSERT(thread_is_paused());
	void (*take_orders)(void) = atomic_load(&upcalls.take_orders);

	if (take_orders != NULL)
		take_orders();
	/* FreeBSD's worker. The program asked for it, so it reaches every zone that it can. */
	if (atomic_load(&reclaim_wanted) && this_thread.callback_depth == 0 &&
	    clock_take_turn(&next_reclaim_ms, RECLAIM_INTERVAL_MS)) {
		atomic_store(&reclaim_wanted, false);
		tally(&reclaim_counts.worker_runs, 1);
		slice_lift();
		lowmem_notify(UMA_PRESSURE_CRITICAL);
		reclaim_all(UMA_RECLAIM_DRAIN_CPU, UMA_ANYDOMAIN, REACH_ALL_ZONES);
	}
	/* Only calls bring a tick on time where there is no helper. */
	const bool after_sleep =
	    !this_thread.is_helper && clock_ms() >= peek(&next_tick_ms) + TICK_MS;

	if (clock_take_turn(&next_tick_ms, TICK_MS)) {
		pressure_tick(reach);
		poke(&more_to_release, idle_tick(reach, after_sleep));
		timer_save_stats(true);
	} else {
		idle_finish_tick(reach);
	}
	return peek(&more_to_release) || atomic_load(&reclaim_wanted);
}
