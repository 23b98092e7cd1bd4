/*
 * slice.h: how long one of the program's calls may spend on reclaim. Long work asks between its
 * steps, and leaves the rest to a later call or the helper. Outside a slice there is no limit.
 */
#pragma once

#include "base/thread.h"
#include "os/clock.h"

/* A length of 0 is no limit. */
static inline void
slice_begin(uint64_t length_us)
{
	this_thread.slice_end_us = length_us != 0 ? clock_us() + length_us : 0;
}

/* Returns what slice_resume() needs. */
static inline uint64_t
slice_lift(void)
{
	uint64_t end_us = this_thread.slice_end_us;

	this_thread.slice_end_us = 0;
	return end_us;
}

static inline void
slice_resume(uint64_t end_us)
{
	this_thread.slice_end_us = end_us;
}

static inline bool
slice_is_running(void)
{
	return this_thread.slice_end_us != 0;
}

static inline bool
slice_is_over(void)
{
	return this_thread.slice_end_us != 0 && clock_us() >= this_thread.slice_end_us;
}

/* For work that is gathered under a lock and done later: more than `most` would use the slice up.
 */
static inline size_t
slice_limit(size_t most)
{
	return this_thread.slice_end_us != 0 ? most : SIZE_MAX;
}

static inline void
slice_use_up(void)
{
	this_thread.slice_end_us = this_thread.slice_end_us != 0;
}
