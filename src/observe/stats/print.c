/*
 * print.c: the tables of vmstat -z and vmstat -m, and the summary.
 */
#include "observe/stats/print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "malloc/class.h"
#include "observe/stats/text.h"

#define NAME_AND_SIZE_COLUMNS 26

static uint64_t
rank(const struct uma_zone_stats *zone)
{
	return (uint64_t)zone->keg_id << 32 | (zone->id == zone->keg_id ? UINT32_MAX : zone->id);
}

static int
compare_zones(const void *one, const void *other)
{
	uint64_t a = rank(*(const struct uma_zone_stats *const *)one);
	uint64_t b = rank(*(const struct uma_zone_stats *const *)other);

	return (a > b) - (a < b);
}

const struct uma_zone_stats **
print_order(const struct uma_snapshot *snapshot)
{
	const struct uma_zone_stats **zones = calloc(snapshot->zone_count + 1, sizeof(*zones));

	if (zones == NULL)
		return NULL;
	for (size_t i = 0; i < snapshot->zone_count; i++)
		zones[i] = &snapshot->zones[i];
	qsort(zones, snapshot->zone_count, sizeof(*zones), compare_zones);
	return zones;
}

static void
print_zones(const struct uma_zone_stats *const *zones, FILE *stream)
{
	(void)fprintf(stream, "%-19s %7s %7s %8s %8s %8s %4s %4s %4s\n", "ITEM", "SIZE", "LIMIT",
	    "USED", "FREE", "REQ", "FAIL", "SLEEP", "XDOM");
	for (const struct uma_zone_stats *zone; (zone = *zones++) != NULL;) {
		const struct text name = text_for_terminal(zone->name);

		(void)fprintf(stream,
		    "%s:%*" PRIu64 ",%7" PRIu64 ",%8" PRIu64 ",%8" PRIu64 ",%8" PRIu64 ",%4" PRIu64
		    ",%4" PRIu64 ",%4" PRIu64 "\n",
		    name.chars, (int)excess(NAME_AND_SIZE_COLUMNS, strlen(name.chars)), zone->size,
		    zone->limit, zone->used, zone->free, zone->requests, zone->fails, zone->sleeps,
		    zone->xdomain);
	}
}

size_t
print_next_class(const struct uma_type_stats *type, const uint64_t *class_sizes, size_t *index)
{
	while (*index < (class_sizes != NULL ? 8 * sizeof(type->classes) : CLASS_COUNT)) {
		size_t at = (*index)++;

		if (type->classes[at / 64] >> at % 64 & 1)
			return class_sizes != NULL ? class_sizes[at] : class_size((unsigned)at);
	}
	return 0;
}

static void
print_types(const struct uma_snapshot *snapshot, const uint64_t *class_sizes, FILE *stream)
{
	(void)fprintf(stream, "%16s %4s %5s %3s Size(s)\n", "Type", "Use", "Memory", "Req");
	for (size_t i = 0; i < snapshot->type_count; i++) {
		const struct uma_type_stats *type = &snapshot->types[i];
		const char *separator = "";

		if (type->requests == 0)
			continue;
		(void)fprintf(stream, "%16s %4s %5s %4s ", text_for_terminal(type->name).chars,
		    text_scaled(type->in_use, 1000, 3).chars,
		    text_scaled(type->bytes, 1024, 4).chars,
		    text_scaled(type->requests, 1000, 3).chars);
		for (size_t index = 0, size;
		    (size = print_next_class(type, class_sizes, &index)) != 0; separator = ",")
			(void)fprintf(stream, "%s%zu", separator, size);
		(void)fputc('\n', stream);
	}
}

const char *
print_pressure_name(uint32_t level)
{
	static const char *const names[] = { "none", "low", "high", "critical" };

	return names[min_size(level, COUNT_OF(names) - 1)];
}

/* With no colon or comma, so that no line passes for a zone's. */
static void
print_summary(const struct uma_heap_stats *heap, FILE *stream)
{
	const struct {
		const char *name;
		uint64_t bytes;
	} parts[] = { { "in use", heap->in_use_bytes }, { "in CPU caches", heap->cpu_cache_bytes },
		{ "in bucket caches", heap->bucket_cache_bytes },
		{ "free in slabs", heap->slab_free_bytes },
		{ "free in the pool", heap->pool_free_bytes }, { "metadata", heap->metadata_bytes },
		{ "resident", heap->resident_bytes } };

	(void)fprintf(stream, "%-19s %14s %6s %6s\n", "MEMORY", "BYTES", "", "SHARE");
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		/* In tenths, since the locale's decimal point may be a comma. */
		uint64_t share = parts[i].bytes * 1000 / max_size(heap->resident_bytes, 1);

		(void)fprintf(stream, "%-19s %14" PRIu64 " %6s %3" PRIu64 ".%" PRIu64 "%%\n",
		    parts[i].name, parts[i].bytes, text_scaled(parts[i].bytes, 1024, 4).chars,
		    share / 10, share % 10);
	}
	(void)fprintf(stream,
	    "large blocks %s; peak %s; limit %s; pressure %s; threads %" PRIu32 "\n",
	    text_scaled(heap->large_bytes, 1024, 4).chars,
	    text_scaled(heap->peak_resident_bytes, 1024, 4).chars,
	    heap->memory_limit != 0 ? text_scaled(heap->memory_limit, 1024, 4).chars : "none",
	    print_pressure_name(heap->pressure), heap->threads);
}

/* Whether to print `part`. A blank line parts it from any before. */
static bool
begin(unsigned parts, enum uma_print part, FILE *stream)
{
	if (parts & part && parts & (part - 1u))
		(void)fputc('\n', stream);
	return parts & part;
}

bool
print_snapshot(
    const struct uma_snapshot *snapshot, const uint64_t *class_sizes, FILE *stream, unsigned parts)
{
	const struct uma_zone_stats **zones = print_order(snapshot);

	if (zones == NULL)
		return false;
	if (begin(parts, UMA_PRINT_ZONES, stream))
		print_zones(zones, stream);
	if (begin(parts, UMA_PRINT_TYPES, stream))
		print_types(snapshot, class_sizes, stream);
	if (begin(parts, UMA_PRINT_KEGS, stream))
		print_kegs(snapshot, zones, stream);
	if (begin(parts, UMA_PRINT_SUMMARY, stream))
		print_summary(&snapshot->heap, stream);
	free(zones);
	return !ferror(stream);
}
