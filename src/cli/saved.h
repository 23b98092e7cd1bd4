/*
 * saved.h: a snapshot from the bytes of a stats_file, which may be anything at all.
 */
#pragma once

#include "observe/stats/format.h"
#include "remote.h"

#define SAVED_MOST_BYTES (256 * MIB)

struct saved {
	struct format_header header;
	struct uma_snapshot snapshot;
	uint64_t class_sizes[FORMAT_MOST_CLASSES]; /* The writer's, and then zeroes. */
};

/* Whether a file of `bytes` could begin with this header. */
enum verdict saved_judge_header(const struct format_header *header, uint64_t bytes);
/* `file` is aligned as by malloc. If the verdict is good, the caller frees `*saved`. */
enum verdict saved_decode(const void *file, size_t bytes, struct saved **saved);
