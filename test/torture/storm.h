/*
 * storm.h: threads that allocate, while others reclaim, fork, exit and destroy zones.
 */
#ifndef TORTURE_STORM_H
#define TORTURE_STORM_H

#include "support/random.h"

struct storm_counts {
	uint64_t operations, forks, threads, zones, sleeps;
};

/* With `faults`, one system call in four fails. */
void storm_start(struct random *random, bool faults);
/* Every thread takes `steps` steps. Between bursts they are blocked, and items stay live. */
void storm_burst(size_t steps);
struct storm_counts storm_counts(void);
/* Ends the threads and frees everything. Returns the bytes of slabs that stay for ever. */
size_t storm_stop(void);

#endif
