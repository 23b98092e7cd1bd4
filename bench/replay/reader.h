/*
 * reader.h: a trace's events, one at a time. A damaged or foreign file ends the process with a
 * message that gives its name and the offset.
 */
#ifndef REPLAY_READER_H
#define REPLAY_READER_H

#include <stdio.h>

#include "../../src/observe/trace/format.h"

enum ending {
	ENDING_UNKNOWN,
	ENDING_WHOLE,
	ENDING_STOPPED, /* By an error, which the recorder noted. */
	ENDING_CUT
};

/* Of any kind but TRACE_THREAD and TRACE_END. */
struct event {
	enum trace_kind kind;
	uint32_t thread;
	uint64_t address, size;
	uint8_t align_log2;

	uint32_t zone;        /* Its number, which a later zone may have too. */
	uint32_t flags;       /* Of an allocation, or of a new zone. */
	enum trace_call call; /* Its argument is in `size`. */
	uint32_t primary;
	uint8_t callbacks;
	const char *name; /* Until the next event. */
};

struct reader {
	const char *path;
	FILE *file;
	struct trace_header header;
	enum ending ending;
	int error;        /* For ENDING_STOPPED. */
	uint32_t threads; /* Seen so far. They are numbered as they appear. */

	struct trace_block block;
	uint64_t block_offset;
	uint32_t length, position, checksum;
	uint32_t thread;
	uint64_t address, item;
};

void reader_open(struct reader *reader, const char *path);
/* False after the last event; `ending` is then known, and the file closed. */
bool reader_next(struct reader *reader, struct event *event);
[[noreturn]] void reader_refuse(const struct reader *reader, const char *fault);

#endif
