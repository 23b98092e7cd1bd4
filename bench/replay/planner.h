/*
 * planner.h: turns a trace into a plan, in memory that follows its live blocks and not its length.
 */
#ifndef REPLAY_PLANNER_H
#define REPLAY_PLANNER_H

#include "reader.h"

struct totals {
	uint64_t allocations, frees, resizes;
	uint64_t zones, zone_allocations, zone_frees, zone_failures;
	uint64_t cross_thread_frees;
	uint64_t unknown_frees; /* Of blocks from before the trace began, as in a forked child. */
	uint64_t peak_live_bytes;
};

/* Reads the whole trace. Exits if it is damaged, or `plan` cannot be written. */
struct totals planner_run(struct reader *reader, FILE *plan);

#endif
