/*
 * format.h: the stats_file, which docs/statistics.md describes. It says where each field of its
 * records lies and what malloc's classes are, so both may change while stored files go on opening.
 */
#pragma once

#include <sys/uio.h>
#include <uma/stats.h>

#include "observe/stats/root.h"

/* In place of the stamp's layout. It changes only if older readers would be misled. */
#define FORMAT_NUMBER 2
#define FORMAT_MOST_CLASSES (8 * sizeof(((struct uma_type_stats *)NULL)->classes))
#define FORMAT_PARTS 8

/* Then come the fields, the classes' sizes, the heap, zones, caches and types, and a checksum. */
struct format_header {
	struct stamp stamp;
	uint64_t pid, unix_time_ms;
	uint64_t is_final; /* Written as the process exited. */
	uint64_t zone_count, cache_count, type_count;
	uint64_t field_count, class_count;
};

/* "zone.size" is a field of a record, and "zone" is the whole. A name never changes its meaning. */
struct format_field {
	char name[40];
	uint32_t offset, bytes;
};

/* A file, ready for writev(). `parts` point here and into the snapshot. */
struct format_image {
	struct format_header header;
	uint64_t class_sizes[FORMAT_MOST_CLASSES], checksum;
	struct iovec parts[FORMAT_PARTS];
	size_t bytes;
};

/* This build's records, each followed by its fields. */
extern HIDDEN const struct format_field format_fields[];
extern HIDDEN const size_t format_field_count;

/* Fills in all but the header's `pid`, `unix_time_ms` and `is_final`, which the caller has set. */
void format_encode(struct format_image *image, const struct uma_snapshot *snapshot);
/* Each part is whole words. */
uint64_t format_checksum(const struct iovec *parts, size_t count);
