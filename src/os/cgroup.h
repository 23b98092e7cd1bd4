/*
 * cgroup.h: the process's memory control group, and how much room its limits leave.
 *
 * Callable from inside malloc: nothing here allocates, is a cancellation point, changes errno or
 * keeps a descriptor. The caller serialises the calls on one struct cgroup.
 */
#pragma once

#include "os/textfile.h"

#include <limits.h>

/* Where the process's group lies in one hierarchy. */
struct cgroup_dir {
	size_t length;       /* Of `path`; 0 if no mount shows the group. */
	size_t mount_length; /* This much of `path` is the highest visible level. */
	char path[PATH_MAX];
	char name[PATH_MAX]; /* As in /proc/self/cgroup; empty if it is not listed there. */
};

/* Give it static storage: it holds every buffer, so that the calls need little stack. */
struct cgroup {
	const char *root;
	struct cgroup_dir v1; /* The v1 hierarchy that has the memory controller. */
	struct cgroup_dir v2;
	uint64_t stall_total_us; /* As last read, from the file at `stall_path`. */
	char stall_path[PATH_MAX];
	char path[PATH_MAX];
	struct textfile file;
};

struct cgroup_room {
	uint64_t limit_bytes;
	uint64_t room_bytes; /* What can still be charged, once the kernel drops its caches. */
};

/*
 * Locates the group; call it again to follow a process that has been moved. `root` goes before
 * every path, and is borrowed: "" for the real files, or a directory of mock ones.
 */
void cgroup_find(struct cgroup *cgroup, const char *root);
/* Reads every visible level afresh and reports the one with least room. False if none limits. */
bool cgroup_read_room(struct cgroup *cgroup, struct cgroup_room *room);

/*
 * The time for which some task has waited for memory since the last call: in the process's
 * v2 group, or failing that on the whole host. It is 0 if the last call read another group's count,
 * or none. False if the kernel keeps no such count. It sets no trigger, which would need a lasting
 * descriptor and a file that containers mount read-only.
 */
bool psi_read_stall(struct cgroup *cgroup, uint64_t *stalled_us);
