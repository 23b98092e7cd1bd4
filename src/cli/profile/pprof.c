/*
 * pprof.c: pprof's profile.proto, in gzip. It has every name, so pprof needs no program file.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "show.h"

/* The numbers of its fields. */
enum field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DEFAULT_TYPE = 14,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE = 2,
	ID = 1,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
};

enum wire_type {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2
};

#define ONLY_MAPPING 1

struct message {
	unsigned char *bytes;
	size_t length;
};

struct writer {
	struct message profile;
	uint64_t strings, locations;
};

static const struct {
	enum figure figure;
	const char *name, *unit;
} types[] = { { TOTAL_COUNT, "alloc_objects", "count" }, { TOTAL_BYTES, "alloc_space", "bytes" },
	{ LIVE_COUNT, "inuse_objects", "count" }, { LIVE_BYTES, "inuse_space", "bytes" } };

static void
put_varint(struct message *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		APPEND(message->bytes, message->length, (unsigned char)(value | 0x80));
	APPEND(message->bytes, message->length, (unsigned char)value);
}

static void
put_number(struct message *message, enum field field, uint64_t value)
{
	put_varint(message, (unsigned)field << 3 | WIRE_NUMBER);
	put_varint(message, value);
}

static void
put_bytes(struct message *message, enum field field, const void *bytes, size_t length)
{
	put_varint(message, (unsigned)field << 3 | WIRE_BYTES);
	put_varint(message, length);
	for (size_t i = 0; i < length; i++)
		APPEND(message->bytes, message->length, ((const unsigned char *)bytes)[i]);
}

/* Takes `inner`. */
static void
put_message(struct message *message, enum field field, struct message inner)
{
	put_bytes(message, field, inner.bytes, inner.length);
	free(inner.bytes);
}

static uint64_t
new_string(struct writer *writer, const char *text)
{
	put_bytes(&writer->profile, PROFILE_STRING, text, strlen(text));
	return writer->strings++;
}

/* Each has a function of its own, and pprof joins those of one name. */
static uint64_t
location_of(struct writer *writer, struct frame *frame)
{
	struct message function = {}, line = {}, location = {};

	if (frame->location != 0)
		return frame->location;
	frame->location = ++writer->locations;
	put_number(&function, ID, frame->location);
	put_number(&function, FUNCTION_NAME, new_string(writer, frame->function));
	put_number(&function, FUNCTION_FILE, new_string(writer, frame->file));
	put_message(&writer->profile, PROFILE_FUNCTION, function);
	put_number(&line, LINE_FUNCTION, frame->location);
	put_number(&line, LINE_NUMBER, (uint64_t)frame->line);
	put_number(&location, ID, frame->location);
	put_number(&location, LOCATION_MAPPING, ONLY_MAPPING);
	put_message(&location, LOCATION_LINE, line);
	put_message(&writer->profile, PROFILE_LOCATION, location);
	return frame->location;
}

static void
put_heading(struct writer *writer, const struct heap *heap, enum figure shown)
{
	struct message mapping = {};

	new_string(writer, "");
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		const uint64_t name = new_string(writer, types[i].name);
		struct message type = {};

		put_number(&type, TYPE_NAME, name);
		put_number(&type, TYPE_UNIT, new_string(writer, types[i].unit));
		put_message(&writer->profile, PROFILE_SAMPLE_TYPE, type);
		if (types[i].figure == shown)
			put_number(&writer->profile, PROFILE_DEFAULT_TYPE, name);
	}
	put_number(&writer->profile, PROFILE_TIME_NANOS, heap->read_unix_ms * 1000000);
	put_number(&mapping, ID, ONLY_MAPPING);
	for (enum field has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_LINES; has++)
		put_number(&mapping, has, true);
	put_message(&writer->profile, PROFILE_MAPPING, mapping);
}

void
pprof_write(const struct heap *heap, const char *path, const struct choice *choice)
{
	struct writer writer = {};

	put_heading(&writer, heap, choice->bytes);
	for (size_t i = 0; i < heap->stack_count; i++) {
		const struct stack *stack = &heap->stacks[i];
		struct message sample = {};

		for (size_t at = 0; at < stack->depth; at++)
			put_number(
			    &sample, SAMPLE_LOCATION, location_of(&writer, stack->frames[at]));
		for (size_t type = 0; type < COUNT_OF(types); type++)
			put_number(
			    &sample, SAMPLE_VALUE, (uint64_t)stack->figures[types[type].figure]);
		put_message(&writer.profile, PROFILE_SAMPLE, sample);
	}
	gzFile file = gzopen(path, "wbe");

	if (file == NULL || gzfwrite(writer.profile.bytes, writer.profile.length, 1, file) != 1 ||
	    gzclose(file) != Z_OK)
		err(EXIT_FAILURE, "cannot write '%s'", path);
	free(writer.profile.bytes);
}
