/*
 * group.h: the processes and files that one uma stat was given.
 */
#pragma once

#include "target.h"

struct group {
	struct target **targets; /* Those that can still be read. */
	size_t count;
	bool is_sum; /* Several were given. */
};

/* One look at all of them. */
struct frame {
	struct reading *readings;
	size_t count;
	struct uma_snapshot *sum; /* NULL unless several were given. */
	/* The sum, or else the only reading's. */
	const struct uma_snapshot *snapshot;
	const uint64_t *class_sizes;
};

/* One that is given twice counts once. A process with no heap to read gets a warning. */
void group_open(struct group *group, char **arguments, size_t count);
/* So does one that has ended, and it leaves the group. False if none is left. */
bool group_read(struct group *group, struct frame *frame);
void frame_free(const struct frame *frame);
