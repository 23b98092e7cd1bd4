/*
 * steps.h: what the players share: reading a plan, and making the call that a step stands for.
 */
#ifndef REPLAY_STEPS_H
#define REPLAY_STEPS_H

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "plan.h"
#include "worker/worker.h"

static inline void
plan_read_at(uint64_t offset, void *data, size_t bytes)
{
	if (pread(PLAN_FD, data, bytes, (off_t)offset) != (ssize_t)bytes)
		errx(EXIT_FAILURE, "cannot read the plan; only uma-bench replay runs this program");
}

/* Returns its zones. */
static inline const struct plan_zone *
plan_open(struct plan_header *header)
{
	plan_read_at(0, header, sizeof(*header));
	struct plan_zone *zones = scratch(header->zones, sizeof(*zones));

	plan_read_at(header->zones_offset, zones, header->zones * sizeof(*zones));
	return zones;
}

static inline void
plan_next_round(struct round *round, struct step steps[ROUND_MAX_STEPS])
{
	static uint64_t offset = sizeof(struct plan_header);

	plan_read_at(offset, round, sizeof(*round));
	plan_read_at(offset + sizeof(*round), steps, round->step_count * sizeof(*steps));
	offset += sizeof(*round) + round->step_count * sizeof(*steps);
}

/* For a step that makes a block. `heap` is the prefix of the malloc family's names. */
#define STEP_ALLOCATE(heap, step, old)                                          \
	((step)->kind == TRACE_MALLOC          ? heap##malloc((step)->size)     \
		: (step)->kind == TRACE_CALLOC ? heap##calloc(1, (step)->size)  \
		: (step)->kind == TRACE_ALIGNED                                 \
		? heap##memalign((size_t)1 << (step)->align_log2, (step)->size) \
		: heap##realloc(old, (step)->size))

#endif
