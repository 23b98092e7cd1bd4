/*
 * reclaim.h: giving memory back. This layer stands on the others and answers their upcalls.
 *
 * Everything here but reclaim_init() and helper.h runs between thread_pause() and
 * thread_resume(), which also keeps upcalls from entering it twice.
 */
#pragma once

#include <uma/pressure.h>

#include "cache/cache.h"
#include "reclaim/helper.h"

/*
 * Inside malloc the caller may hold any of the program's locks, so a zone's callbacks run there
 * only when memory is about to run out.
 */
enum reach {
	REACH_PLAIN_ZONES,
	REACH_ALL_ZONES
};

struct reclaim_counts {
	_Atomic uint64_t lowmem_events; /* Times that the callbacks were due. */
	_Atomic uint64_t cpu_purges;
	_Atomic uint64_t worker_runs;
	_Atomic uint64_t ticks;
	_Atomic unsigned level; /* enum uma_pressure, as last found. */
};

extern HIDDEN struct reclaim_counts reclaim_counts;

static inline void
reclaim_end_quarantine(void)
{
	void (*release)(void) = atomic_load(&upcalls.end_quarantine);

	if (release != NULL)
		release();
}

/* request.c: FreeBSD's three requests. */
bool zone_is_within(const struct uma_zone *zone, enum reach reach);
/* The program's own, of one zone or with NULL of all. It pauses the thread itself. */
void reclaim_on_request(struct uma_zone *zone, int request, int domain);
void reclaim_all(int request, int domain, enum reach reach);

/* trim.c: malloc_trim(). Returns whether memory went back. It pauses the thread itself. */
bool trim_heap(void);

/* idle.c: memory that nobody is using. */
/* Whether draining it gives pages to the pool at once. */
bool idle_feeds_pool(const struct uma_zone *zone);
/* In its bucket caches and its empty slabs. */
size_t idle_free_bytes(const struct uma_zone *zone);
/* The periodic work. Returns whether a later tick could give more back. */
bool idle_tick(enum reach reach, bool after_sleep);
/* For a tick that outlasted its slice. */
bool idle_tick_is_unfinished(void);
void idle_finish_tick(enum reach reach);
/* Robs other CPUs of their idle items if they hold many. Returns how long to rest, in us. */
uint64_t idle_recover_stranded(void);
/* Frees what lay unused since the last sweep. Returns the growth that should pay for the next. */
size_t idle_sweep_before_growth(size_t bytes);

/* keep.c: keep_free. */
/* Also sets what the caller may free before the next call. It has just freed `freed_bytes`. */
void keep_enforce(size_t freed_bytes);
void keep_before_growth(size_t bytes);

/* pressure.c: memory that is wanted elsewhere. */
extern HIDDEN struct lock pressure_lock;
void pressure_apply(enum uma_pressure level, enum reach reach);
/* Looks at the limits, and escalates until there is room for `bytes`. Returns the next step. */
size_t pressure_check_growth(size_t bytes);
void pressure_tick(enum reach reach);
/* One step of pool_escalate(). */
bool pressure_exhausted(size_t bytes, unsigned attempt);
/* The answer to the upcall. */
bool pressure_fragmented(size_t bytes);
void pressure_after_fork(void);

/* gauge.c: how short of memory the process is. */
/* Reads the cgroup's files. The level is what `bytes` more would lead to. */
enum uma_pressure gauge_cgroup(size_t bytes);
/* Whether the heap has grown enough since that reading, with `bytes` more, to need another. */
bool gauge_cgroup_is_stale(size_t bytes);
/* Growth after which gauge_cgroup_is_stale() should be asked again. */
size_t gauge_step_bytes(void);
/* From the time that tasks have stalled for memory since the last call. */
enum uma_pressure gauge_stalls(void);
/* From memory_limit. */
enum uma_pressure gauge_budget(size_t bytes);

/* lowmem.c */
int lowmem_register(uma_lowmem_fn callback, void *arg);
int lowmem_unregister(uma_lowmem_fn callback, void *arg);
bool lowmem_has_callbacks(void);
void lowmem_notify(enum uma_pressure level);
void lowmem_after_fork(void);

/* timer.c: what is due, whichever thread does it. */
/* Has the stats_file written, if there is one. */
void timer_save_stats(bool is_tick);
/* The next tick is a whole period from now. */
void timer_restart(void);
/* FreeBSD's uma_reclaim_wakeup(). */
void timer_request_reclaim(void);
/* Does what is due. Returns whether there will be more to do. */
bool timer_run(enum reach reach);
void timer_run_maxactions(void);
/* When timer_run() next has something to do. */
uint64_t timer_due_ms(void);

/* respond.c */
void reclaim_init(void);
/* Has the next slow path look at what is due. */
void reclaim_poke(void);
/* The same, or the helper if there is one. */
void reclaim_hurry(void);
/* Brings the heap within limits that have just been set. */
void reclaim_note_settings(void);
