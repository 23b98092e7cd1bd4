/*
 * upcall.h: every call that a layer makes to one above it. None but the last two holds a lock.
 */
#pragma once

#include "os/clock.h"

#define UPCALL_NEVER UINT64_MAX
#define NO_SOFT_LIMIT ((size_t)INT64_MAX)

/* Which kind of call a slow path serves. libc may hold its own locks around a free. */
enum call_side {
	IN_ALLOC,
	IN_FREE
};

/* Start-up sets all but the last five. */
struct upcalls {
	/* These free memory, unless the thread is paused or forking. */
	void (*growing)(size_t bytes); /* So many more are about to become resident. */
	bool (*exhausted)(size_t bytes, unsigned step); /* Returns whether to try again. */
	bool (*fragmented)(size_t bytes); /* Free pages must go. Returns whether to look again. */
	void (*freed)(size_t bytes);      /* A CPU's allowance is used up, the last so many now. */
	void (*oneway_over)(void);        /* See cache/oneway.h. */
	void (*time_due)(enum call_side side);

	/* News. */
	void (*over_soft_limit)(void);
	void (*thread_attached)(void);
	void (*thread_exiting)(void);
	void (*callbacks_in_use)(void); /* Reclaim of some zone now runs the program's code. */

	/* Questions. */
	bool (*take_maxactions)(void); /* Whether a helper thread will run the pending ones. */
	bool (*has_other_threads)(void);

	/* Those of `uma set` and `uma trim`. NULL until the library's constructor has run. */
	void (*_Atomic take_orders)(void);

	/* NULL unless debug mode, stats_file or report_file is on. */
	void (*_Atomic end_quarantine)(void);
	void (*_Atomic save_stats)(bool is_tick); /* After each tick, and as the heap grows. */
	void (*before_abort)(void);
	bool (*_Atomic write_report)(const char *line, size_t length); /* False if it could not. */
};

/* When the next upcalls are due. */
struct upcall_marks {
	/* Growth is announced once the ledger's grown_bytes or the clock has come this far. */
	_Atomic uint64_t growth_bytes, growth_due_us;
	_Atomic uint64_t alloc_due_ms, free_due_ms;
	_Atomic size_t soft_limit_bytes; /* On pool_totals().used_bytes. */
};

extern HIDDEN struct upcalls upcalls;
extern HIDDEN struct upcall_marks upcall_marks;

/* Every slow path comes by here. */
static inline void
upcall_if_due(enum call_side side)
{
	uint64_t due_ms =
	    peek(side == IN_ALLOC ? &upcall_marks.alloc_due_ms : &upcall_marks.free_due_ms);

	if (due_ms != UPCALL_NEVER && unlikely(clock_ms() >= due_ms))
		upcalls.time_due(side);
}
