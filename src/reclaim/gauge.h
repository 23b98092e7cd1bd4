/*
 * gauge.h: how short of memory the process is.
 */
#ifndef UMA_RECLAIM_GAUGE_H
#define UMA_RECLAIM_GAUGE_H

#include <uma/pressure.h>

#include "base/lock.h"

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

#endif
