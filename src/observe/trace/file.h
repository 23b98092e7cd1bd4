/*
 * file.h: a trace file, written through a shared mapping so that a kill loses nothing.
 *
 * No descriptor stays open, since programs close and reuse them all. The calls return 0 or an
 * errno.
 */
#pragma once

#include <errno.h>
#include <limits.h>
#include <sys/types.h>

#include "observe/trace/format.h"

#define TRACE_NOT_A_FILE ESPIPE

struct trace_file {
	char path[PATH_MAX + 32];
	dev_t device;
	ino_t inode;
	char *window;
	size_t window_offset, window_bytes;
	size_t used_bytes; /* Of the file. */
};

/* Takes `path`, or else the first of path.PID, path.PID.2 and so on that is new or empty. */
int trace_file_create(struct trace_file *file, const char *path);
/* Adds a block of zeroes. Earlier ones can then no longer be written, unless it fails. */
int trace_file_add_block(struct trace_file *file, void **block);
/* Cuts off what was never used. */
void trace_file_finish(struct trace_file *file);
