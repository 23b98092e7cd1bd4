/*
 * target.h: what uma stat looks at: a process, or its stats_file. A failure says why, and exits.
 */
#pragma once

#include "process.h"
#include "saved.h"

struct target {
	const char *argument;
	const char *name; /* For messages. */
	const char *path; /* Of the file, or NULL for a process. */
	struct process process;
	uint64_t identity[2]; /* A file's device and inode, or 0 and the process's own id. */
};

struct reading {
	const struct target *target;
	struct uma_snapshot *snapshot;
	uint64_t pid, unix_time_ms;
	uint64_t time_us;            /* For rates: only differences mean anything. */
	struct saved *file;          /* NULL for a process. */
	const uint64_t *class_sizes; /* Likewise. */
};

/* An argument is a process id if it has only digits, and otherwise a path. */
bool target_is_pid(const char *argument);
void target_open(struct target *target, const char *argument);
/* The same, but for a process with no heap to read it only says why, and returns false. */
bool target_try_open(struct target *target, const char *argument);
/* Under whatever names. A thread's id stands for its process. */
bool target_is_same(const struct target *one, const struct target *other);
/* False if the process has ended, or has become another program. */
bool target_read(const struct target *target, struct reading *reading);
void reading_free(const struct reading *reading);
