/*
 * thread.h: all that the allocator knows of the calling thread, but for the three words that the
 * fast paths read (os/closed.h, vcpu/vcpu.h).
 *
 * A callback may switch fibers and return on another thread, and a compiler may keep the record's
 * address for a whole function. So whatever must reach the right thread after a callback goes
 * through another function, which is not inlined.
 */
#pragma once

#include "base/base.h"

/* Which of the split locks a thread uses. It goes with the virtual CPU. */
struct affinity {
	uint8_t shard;     /* Of zones, kegs and the pool: its group's. */
	uint8_t ask_first; /* The shard to turn to when its own has nothing. */
};

/* All zeroes at first. No list points here, since the storage goes with the thread. */
struct thread_state {
	struct uma_vcpu *own_vcpu;
	struct uma_vcpu *paused_on; /* While a pause has it on the placeholder; or NULL. */
	uint64_t slice_end_us;      /* 0 outside a slice. */
	size_t freed_bytes;         /* To the pool, since the last upcall about that. */
	uint32_t ranks_held;        /* Of locks, in builds without NDEBUG. */
	unsigned fork_holds;
	struct affinity affinity;

	/* See keg/callback.h. */
	uint32_t number;         /* 0 before its first callback. */
	unsigned pauses;         /* Of the allocator's code that runs now. */
	unsigned callback_depth; /* Meanwhile the program may hold its own locks. */
	unsigned paused_callbacks, callback_family, callbacks_ended;

	bool paused_open; /* Whether inline calls were open before the pause. */
	bool is_exiting;
	bool is_forking; /* It holds every lock, and passes through them. */
	bool is_helper;
	bool has_own_descriptors; /* Such a thread must run none of the program's code. */
	bool is_counted;          /* Among the program's threads. */
	bool is_adjusting;        /* It is starting or joining helpers. */
	bool is_freeing;          /* libc may call free under the locks of pthread_create(). */
	bool refills_rarely;      /* Too rarely for larger caches to be worth their memory. */
};

extern HIDDEN THREAD_LOCAL struct thread_state this_thread;
