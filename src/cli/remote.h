/*
 * remote.h: a snapshot from another process's bytes, which may be anything at all.
 */
#pragma once

#include <uma/stats.h>

#include "observe/stats/root.h"

/* Enough for 100 zones on 5000 threads. It bounds the time and memory that garbage can take. */
#define REMOTE_MOST_READS 4000000

/* An address space. A fuzzer's needs only a `read` that copies from its input. */
struct remote {
	bool (*read)(const struct remote *remote, void *to, uint64_t address, size_t bytes);
	size_t most_reads; /* For one snapshot, with its retakes. */
};

enum verdict {
	VERDICT_GOOD,
	VERDICT_NOT_OURS,
	VERDICT_OTHER_BUILD,
	VERDICT_DAMAGED,
	VERDICT_NO_MEMORY,
	VERDICT_NO_PROCESS,
	VERDICT_ENDED,
};

enum verdict remote_judge_stamp(const struct stamp *stamp);
/* The address of the root that the ELF object loaded at `base` points to, or 0. */
uint64_t remote_find_root(const struct remote *remote, uint64_t base);
/* Fills `root->stamp` whatever the verdict. */
enum verdict remote_read_root(
    const struct remote *remote, uint64_t address, struct heap_root *root);
uint64_t remote_resident_bytes(const struct remote *remote, const struct heap_root *root);
/* The caller gives a good one to uma_snapshot_free(). */
enum verdict remote_snapshot(
    const struct remote *remote, const struct heap_root *root, struct uma_snapshot **snapshot);
