/*
 * reader.c: checks each block of a trace, and decodes it.
 */
#include "reader.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SIZE_BITS 48
#define ITEM_BITS 31 /* For sizes and counts, which zones take as an int. */

[[noreturn]] static void
refuse_at(const struct reader *reader, uint64_t offset, const char *fault)
{
	errx(EXIT_FAILURE, "%s: damaged at offset %" PRIu64 ": %s", reader->path, offset, fault);
}

/* Just after the last event that was read. */
static uint64_t
reader_offset(const struct reader *reader)
{
	return reader->block_offset + offsetof(struct trace_block, events) + reader->position;
}

void
reader_refuse(const struct reader *reader, const char *fault)
{
	refuse_at(reader, reader_offset(reader), fault);
}

static size_t
read_block(struct reader *reader, void *block)
{
	size_t bytes = fread(block, 1, TRACE_BLOCK_BYTES, reader->file);

	if (ferror(reader->file))
		err(EXIT_FAILURE, "cannot read %s", reader->path);
	return bytes;
}

void
reader_open(struct reader *reader, const char *path)
{
	struct trace_header *header = &reader->header;

	*reader = (struct reader){ .path = path, .file = fopen(path, "rbe"), .threads = 1 };
	if (reader->file == NULL)
		err(EXIT_FAILURE, "cannot read %s", path);
	size_t bytes = read_block(reader, header);

	if (bytes == 0)
		errx(EXIT_FAILURE, "%s: not a trace: it ends at offset 0, so nothing was recorded",
		    path);
	if (memcmp(header->magic, TRACE_MAGIC, sizeof(header->magic)) != 0)
		errx(
		    EXIT_FAILURE, "%s: not a trace: there is no " TRACE_MAGIC " at offset 0", path);
	if (bytes < sizeof(*header))
		refuse_at(reader, bytes, "it ends inside its header");
	if (header->version == 0 || header->version > TRACE_VERSION)
		errx(EXIT_FAILURE,
		    "%s: version %" PRIu32 " at offset %zu, but this release reads only 1 to %u",
		    path, header->version, offsetof(struct trace_header, version), TRACE_VERSION);
	if (header->checksum != trace_header_checksum(header))
		refuse_at(reader, 0, "the header's checksum is wrong");
	header->program[sizeof(header->program) - 1] = '\0';
	reader->checksum = header->checksum;
}

static void
require_zeroes(const struct reader *reader, uint64_t offset, const void *data, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		if (((const uint8_t *)data)[i] != 0)
			refuse_at(reader, offset + i, "there is data where no event was sealed");
}

/* The recorder makes room ahead of itself, so zeroes may follow. */
static void
finish(struct reader *reader, enum ending ending)
{
	uint64_t offset = reader->block_offset + TRACE_BLOCK_BYTES;
	uint8_t rest[TRACE_BLOCK_BYTES];

	for (size_t bytes; (bytes = read_block(reader, rest)) != 0; offset += bytes)
		require_zeroes(reader, offset, rest, bytes);
	fclose(reader->file);
	reader->ending = ending;
}

/* What follows a block's events is zero, but for one event that a kill left unsealed. */
static void
check_tail(const struct reader *reader, size_t unsealed_bytes)
{
	size_t from = reader->length + unsealed_bytes;

	if (reader->block_offset != 0 && from < sizeof(reader->block.events))
		require_zeroes(reader, reader_offset(reader) + unsealed_bytes,
		    reader->block.events + from, sizeof(reader->block.events) - from);
}

static void
next_block(struct reader *reader)
{
	struct trace_block block = {};
	size_t bytes = read_block(reader, &block);
	const uint64_t offset = reader->block_offset + TRACE_BLOCK_BYTES, seal = block.seal;
	const uint32_t length = (uint32_t)seal;

	if (length > sizeof(block.events))
		refuse_at(reader, offset, "the block's length is too great");
	bool is_last = seal == 0 || bytes < sizeof(seal) + length;
	size_t unsealed_bytes =
	    reader->header.version == 1 ? TRACE_V1_EVENT_MAX_BYTES : TRACE_EVENT_MAX_BYTES;

	check_tail(reader, is_last ? unsealed_bytes : 0);
	memcpy(reader->block.events, block.events, sizeof(block.events));
	reader->block_offset = offset;
	reader->position = 0;
	reader->length = is_last ? 0 : length;
	if (seal == 0)
		check_tail(reader, unsealed_bytes);
	if (is_last) {
		finish(reader, ENDING_CUT);
		return;
	}
	reader->checksum = trace_hash(reader->checksum, block.events, length);
	if (reader->checksum != seal >> 32)
		refuse_at(reader, offset, "the block's checksum is wrong");
}

static uint64_t
read_number(struct reader *reader)
{
	uint64_t number = 0;

	for (unsigned int shift = 0; shift < 64 && reader->position < reader->length; shift += 7) {
		uint8_t byte = reader->block.events[reader->position++];

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	reader_refuse(reader, "a number does not end");
}

static uint64_t
read_below(struct reader *reader, uint64_t limit)
{
	uint64_t number = read_number(reader);

	if (number >= limit)
		reader_refuse(reader, "a number is too great");
	return number;
}

static uint64_t
signed_step(uint64_t distance)
{
	return distance % 2 == 0 ? distance / 2 : ~(distance / 2);
}

static void
read_call(struct reader *reader, enum trace_kind kind, uint64_t distance, struct event *event)
{
	reader->address += signed_step(distance);
	*event =
	    (struct event){ .kind = kind, .thread = reader->thread, .address = reader->address };
	if (kind != TRACE_FREE && kind != TRACE_RESIZE_FROM)
		event->size = read_below(reader, UINT64_C(1) << SIZE_BITS);
	if (kind == TRACE_ALIGNED)
		event->align_log2 = (uint8_t)read_below(reader, SIZE_BITS);
}

static void
read_creation(struct reader *reader, struct event *event)
{
	event->size = read_below(reader, UINT64_C(1) << ITEM_BITS);
	event->align_log2 = (uint8_t)read_below(reader, ITEM_BITS);
	event->flags = (uint32_t)read_below(reader, UINT32_MAX);
	event->callbacks = (uint8_t)read_below(reader, (TRACE_HAS_CTOR | TRACE_HAS_DTOR) + 1);
	event->primary = (uint32_t)read_below(reader, UINT32_MAX);
	event->name = (const char *)reader->block.events + reader->position;
	size_t left = reader->length - reader->position, length = strnlen(event->name, left);

	if (length == left || length >= TRACE_NAME_SIZE)
		reader_refuse(reader, "a zone's name does not end");
	reader->position += (uint32_t)length + 1;
}

static void
read_zone_call(struct reader *reader, enum trace_kind kind, uint64_t zone, struct event *event)
{
	if (kind > TRACE_ZCALL || zone > UINT32_MAX)
		reader_refuse(reader, "an event is of no known kind or zone");
	*event = (struct event){ .kind = kind, .thread = reader->thread, .zone = (uint32_t)zone };
	if (kind == TRACE_ZCREATE) {
		read_creation(reader, event);
	} else if (kind == TRACE_ZCALL) {
		event->call = (enum trace_call)read_below(reader, TRACE_LAST_CALL + 1);
		event->size = read_below(reader, UINT64_C(1) << ITEM_BITS);
	} else {
		event->address = reader->item += signed_step(read_number(reader));
		if (kind == TRACE_ZALLOC)
			event->flags = (uint32_t)read_below(reader, UINT16_MAX + 1);
	}
}

bool
reader_next(struct reader *reader, struct event *event)
{
	const unsigned int kind_bits =
	    reader->header.version == 1 ? TRACE_V1_KIND_BITS : TRACE_KIND_BITS;

	while (reader->ending == ENDING_UNKNOWN) {
		if (reader->position == reader->length) {
			next_block(reader);
			continue;
		}
		uint64_t word = read_number(reader), operand = word >> kind_bits;
		enum trace_kind kind = (enum trace_kind)(word % (1u << kind_bits));

		if (kind == TRACE_END) {
			if (reader->position != reader->length)
				reader_refuse(reader, "there are events after the end");
			check_tail(reader, 0);
			reader->error = (int)operand;
			finish(reader, operand == 0 ? ENDING_WHOLE : ENDING_STOPPED);
		} else if (kind == TRACE_THREAD) {
			if (operand > reader->threads)
				reader_refuse(reader, "a thread's number is out of turn");
			reader->thread = (uint32_t)operand;
			reader->threads += operand == reader->threads;
		} else {
			(kind < TRACE_ZALLOC ? read_call : read_zone_call)(
			    reader, kind, operand, event);
			return true;
		}
	}
	return false;
}
