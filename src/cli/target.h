/*
 * target.h: what uma stat looks at: a process, or its stats_file. A failure says why, and exits.
 */
#ifndef CLI_TARGET_H
#define CLI_TARGET_H

#include "saved.h"

struct target {
	struct remote remote; /* First, so that its `read` can find the rest. */
	const char *name;     /* For messages. */
	const char *path;     /* Of the file, or NULL for a process. */
	uint64_t pid;
	int memory_fd;
	uint64_t root_address;
};

struct reading {
	struct uma_snapshot *snapshot;
	uint64_t pid, unix_time_ms;
	uint64_t time_us;               /* For rates: only differences mean anything. */
	struct stats_file_header *file; /* NULL for a process. */
};

/* `argument` is a process id if it has only digits, and otherwise a path. */
void target_open(struct target *target, const char *argument);
/* False if the process has ended, or has become another program. */
bool target_read(const struct target *target, struct reading *reading);
void reading_free(const struct reading *reading);
uint64_t unix_time_ms(void);

#endif
