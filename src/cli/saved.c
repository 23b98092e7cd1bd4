/*
 * saved.c: copies a stats_file's fields, by name, into this build's records. Those that the file
 * lacks are zero, and those that this build lacks are left out.
 */
#include "saved.h"

#include <stdlib.h>
#include <string.h>

#include "format_0_1_1.h"

#define MOST_FIELDS 4096
/* Bounds the memory and the output that a file of tiny records can cause. */
#define MOST_EXPANSION 16

/* The part of the file that is still to be read, and the fields that describe it. */
struct reader {
	const char *next, *end;
	const struct format_field *fields;
	size_t field_count;
	bool failed;
};

static const void *
take(struct reader *reader, uint64_t count, size_t bytes_each)
{
	const char *start = reader->next;

	reader->failed |= bytes_each == 0 || count > (size_t)(reader->end - start) / bytes_each;
	if (!reader->failed)
		reader->next += count * bytes_each;
	return start;
}

/* Of no bytes if the file has none by that name. */
static struct format_field
find(const struct reader *reader, const char *name)
{
	for (size_t i = 0; i < reader->field_count; i++)
		if (strncmp(reader->fields[i].name, name, sizeof(reader->fields[i].name)) == 0)
			return reader->fields[i];
	return (struct format_field){};
}

/* Numbers are little-endian, so a field may also have grown. */
static void
convert(struct reader *reader, const char *record, void *to, const char *from, size_t count)
{
	const struct format_field *whole = format_fields, *end = format_fields + format_field_count;
	const size_t from_bytes = find(reader, record).bytes;

	while (strcmp(whole->name, record) != 0)
		whole++;
	for (const struct format_field *ours = whole + 1;
	    ours < end && strchr(ours->name, '.') != NULL; ours++) {
		const struct format_field theirs = find(reader, ours->name);

		reader->failed |= (size_t)theirs.offset + theirs.bytes > from_bytes;
		for (size_t i = 0; i < count && !reader->failed; i++)
			memcpy((char *)to + i * whole->bytes + ours->offset,
			    from + i * from_bytes + theirs.offset,
			    min_size(ours->bytes, theirs.bytes));
	}
}

/* Returns where they were in the file. */
static const char *
take_records(struct reader *reader, const char *record, void *to, size_t count)
{
	const char *from = take(reader, count, find(reader, record).bytes);

	convert(reader, record, to, from, count);
	return from;
}

static void
take_zones(struct reader *reader, const struct uma_snapshot *snapshot)
{
	const char *from = take_records(reader, "zone", snapshot->zones, snapshot->zone_count);
	const struct format_field domains = find(reader, "zone.domains");
	const size_t zone_bytes = find(reader, "zone").bytes,
		     domain_bytes = find(reader, "domain").bytes;
	size_t caches = 0;

	for (size_t i = 0; i < snapshot->zone_count && !reader->failed; i++) {
		struct uma_zone_stats *zone = &snapshot->zones[i];

		/* No two zones share a cache, so the output is no longer than the input allows. */
		reader->failed |= zone->domain_count > UMA_MAX_DOMAINS ||
		    zone->domain_count * domain_bytes > domains.bytes ||
		    zone->first_cache != caches ||
		    zone->cache_count > snapshot->cache_count - caches;
		caches += zone->cache_count;
		zone->name[UMA_NAME_SIZE - 1] = zone->keg_name[UMA_NAME_SIZE - 1] = '\0';
		memset(zone->domains, 0, sizeof(zone->domains));
		convert(reader, "domain", zone->domains, from + i * zone_bytes + domains.offset,
		    zone->domain_count);
	}
}

static void
take_heap(struct reader *reader, struct uma_heap_stats *heap)
{
	const char *from = take_records(reader, "heap", heap, 1);
	const struct format_field rows = find(reader, "heap.large");
	const size_t row_bytes = find(reader, "large").bytes;

	memset(heap->large, 0, sizeof(heap->large));
	if (row_bytes != 0 && !reader->failed)
		convert(reader, "large", heap->large, from + rows.offset,
		    min_size(rows.bytes / row_bytes, UMA_LARGE_ROWS));
}

/* Records of kinds that a later version adds lie between the types and the checksum. */
static void
take_snapshot(struct reader *reader, struct uma_snapshot *snapshot)
{
	take_heap(reader, &snapshot->heap);
	take_zones(reader, snapshot);
	take_records(reader, "cache", snapshot->caches, snapshot->cache_count);
	take_records(reader, "type", snapshot->types, snapshot->type_count);
	for (size_t i = 0; i < snapshot->type_count; i++)
		snapshot->types[i].name[UMA_NAME_SIZE - 1] = '\0';
}

static bool
take_description(struct reader *reader, struct saved *saved)
{
	const struct format_header *header = take(reader, 1, sizeof(*header));
	uint64_t checksum;

	reader->end -= sizeof(checksum);
	memcpy(&checksum, reader->end, sizeof(checksum));
	const struct iovec rest = { (void *)header, (size_t)(reader->end - (const char *)header) };

	if (rest.iov_len % sizeof(checksum) != 0 || checksum != format_checksum(&rest, 1))
		return false;
	reader->field_count = header->field_count;
	reader->fields = take(reader, header->field_count, sizeof(*reader->fields));
	const void *sizes = take(reader, header->class_count, sizeof(*saved->class_sizes));

	if (reader->failed || reader->field_count > MOST_FIELDS)
		return false;
	memcpy(saved->class_sizes, sizes,
	    min_size(header->class_count, FORMAT_MOST_CLASSES) * sizeof(*saved->class_sizes));
	return true;
}

static bool
take_file(struct reader *reader, struct saved *saved)
{
	if (saved->header.stamp.layout == FORMAT_NUMBER) {
		if (!take_description(reader, saved))
			return false;
		take_snapshot(reader, &saved->snapshot);
		return !reader->failed;
	}
	take(reader, 1, offsetof(struct format_header, field_count));
	reader->fields = fields_0_1_1;
	reader->field_count = COUNT_OF(fields_0_1_1);
	memcpy(saved->class_sizes, class_sizes_0_1_1, sizeof(class_sizes_0_1_1));
	take_snapshot(reader, &saved->snapshot);
	return !reader->failed && reader->next == reader->end;
}

static size_t
bytes_of_arrays(const struct format_header *header)
{
	return header->zone_count * sizeof(struct uma_zone_stats) +
	    header->cache_count * sizeof(struct uma_cache_stats) +
	    header->type_count * sizeof(struct uma_type_stats);
}

enum verdict
saved_judge_header(const struct format_header *header, uint64_t bytes)
{
	if (bytes < sizeof(header->stamp.magic) ||
	    memcmp(header->stamp.magic, STAMP_MAGIC, sizeof(header->stamp.magic)) != 0)
		return VERDICT_NOT_OURS;
	if (bytes < sizeof(*header) + sizeof(uint64_t))
		return VERDICT_DAMAGED;
	if (header->stamp.layout != FORMAT_NUMBER &&
	    strncmp(header->stamp.version, "0.1.1", sizeof(header->stamp.version)) != 0)
		return VERDICT_OTHER_BUILD;
	if (bytes > SAVED_MOST_BYTES || header->zone_count > bytes || header->cache_count > bytes ||
	    header->type_count > bytes || bytes_of_arrays(header) > MOST_EXPANSION * bytes)
		return VERDICT_DAMAGED;
	return VERDICT_GOOD;
}

enum verdict
saved_decode(const void *file, size_t bytes, struct saved **saved)
{
	const struct format_header *header = file;
	const enum verdict verdict = saved_judge_header(header, bytes);

	if (verdict != VERDICT_GOOD)
		return verdict;
	*saved = calloc(1, sizeof(**saved) + bytes_of_arrays(header));
	if (*saved == NULL)
		return VERDICT_NO_MEMORY;
	struct uma_snapshot *snapshot = &(*saved)->snapshot;

	(*saved)->header = *header;
	*snapshot = (struct uma_snapshot){ .zone_count = header->zone_count,
		.cache_count = header->cache_count,
		.type_count = header->type_count,
		.zones = (void *)(*saved + 1) };
	snapshot->caches = (void *)(snapshot->zones + snapshot->zone_count);
	snapshot->types = (void *)(snapshot->caches + snapshot->cache_count);
	if (take_file(&(struct reader){ .next = file, .end = (const char *)file + bytes }, *saved))
		return VERDICT_GOOD;
	free(*saved);
	return VERDICT_DAMAGED;
}
