/*
 * process.h: another process's memory, and where in it the heap's root is.
 */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include "remote.h"

struct process {
	struct remote remote; /* First, so that its `read` can find the rest. */
	const char *name;     /* For messages. */
	uint64_t pid;
	int memory_fd;
	uint64_t root_address;
};

/* The verdict is on the root, whose `stamp` it fills. Exits if the process cannot be read. */
enum verdict process_open(
    struct process *process, uint64_t pid, const char *name, struct stamp *stamp);

#endif
