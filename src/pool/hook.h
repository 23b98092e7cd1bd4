/*
 * hook.h: the one upward call. Lower layers tell the reclaim layer what is happening, with no lock
 * held, and it frees memory through their ordinary interfaces.
 */
#ifndef UMA_POOL_HOOK_H
#define UMA_POOL_HOOK_H

#include "os/clock.h"

enum hook_event {
	HOOK_GROWING,    /* `bytes` more are about to become resident. */
	HOOK_EXHAUSTED,  /* `bytes` were refused. Returns whether to try again. */
	HOOK_FRAGMENTED, /* Free pages must go to fit `bytes`. Returns whether to look again. */
	HOOK_SURPLUS,    /* A CPU has freed its allowance, the last `bytes` of it just now. */
	HOOK_WATCH_OVER, /* See cache/watch.h. */
	HOOK_ALLOC_TIME, /* hook_due_ms has come, in an allocation. */
	HOOK_FREE_TIME,  /* The same in a free, where libc's locks may be held. */
	HOOK_OVER_SOFT_LIMIT,
	HOOK_THREADS, /* A thread has taken a virtual CPU. */
	HOOK_THREAD_EXIT,
	HOOK_CALLBACKS, /* A zone whose reclaim runs the program's code has come into use. */
	HOOK_DEFER,     /* Returns whether the helper thread will run pending maxactions. */
	HOOK_SWEEPING,  /* Returns whether idle caches get emptied even if no thread calls. */
	HOOK_COMPANY,   /* Returns whether the program has another thread, which might free. */
};

#define HOOK_NEVER UINT64_MAX
#define NO_SOFT_LIMIT ((size_t)INT64_MAX)

struct hook {
	size_t (*call)(
	    enum hook_event event, size_t bytes, unsigned attempt); /* Set at start-up. */
	/* Growth is announced once the ledger's grown_bytes or the clock has come this far. */
	_Atomic uint64_t growth_mark, growth_due_us;
	_Atomic uint64_t alloc_due_ms, free_due_ms;
	_Atomic size_t soft_limit_bytes; /* On pool_used_bytes(); NO_SOFT_LIMIT at first. */
};

extern HIDDEN struct hook hook;
/* Non-zero in an import or release that runs the program's code, which may hold its own locks. */
extern HIDDEN THREAD_LOCAL unsigned hook_callback_depth;

/* Called before a slab or a large block is made. */
void hook_check_soft_limit(void);

/* Between the attempts of an M_WAITOK caller: reclaims, waits for memory_limit, or gives up. */
void hook_wait_for_memory(const char *name, size_t bytes, unsigned attempt);

/* Every slow path ends with this, with HOOK_ALLOC_TIME or HOOK_FREE_TIME. */
static inline void
hook_poll(enum hook_event event)
{
	uint64_t due_ms = peek(event == HOOK_ALLOC_TIME ? &hook.alloc_due_ms : &hook.free_due_ms);

	if (due_ms != HOOK_NEVER && unlikely(clock_ms() >= due_ms))
		hook.call(event, 0, 0);
}

#endif
