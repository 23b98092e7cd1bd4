/*
 * process.h: another process's memory, and where in it the heap's root is.
 */
#pragma once

#include "remote.h"

struct process {
	struct remote remote; /* First, so that its `read` can find the rest. */
	const char *name;     /* For messages. */
	uint64_t pid;
	int memory_fd, tasks_fd;
	uint64_t root_address;
};

/* The verdict is on the root, whose `stamp` it fills. Exits if it lacks the rights. */
enum verdict process_open(
    struct process *process, uint64_t pid, const char *name, struct stamp *stamp);

/* Its root must be read again afterwards, since it may have become another program. */
void process_allow_writes(struct process *process);
bool process_write(const struct process *process, uint64_t address, const void *from, size_t bytes);
/* `theirs` points into the process, and `ours` gives the size. */
#define PROCESS_READ(process, ours, theirs) \
	(process)->remote.read(&(process)->remote, ours, (uintptr_t)(theirs), sizeof(*(ours)))
#define PROCESS_WRITE(process, theirs, ours) \
	process_write(process, (uintptr_t)(theirs), ours, sizeof(*(ours)))

/* Tries each thread, by its id, until `test` holds for one. */
bool process_find_thread(const struct process *process,
    bool (*test)(const struct process *process, const char *thread, void *arg), void *arg);
/* A text file in a thread's directory, which the caller frees. NULL if there is none. */
char *process_read_file(const struct process *process, const char *thread, const char *name);
/* By a signal or by a debugger. */
bool process_is_stopped(const struct process *process);
