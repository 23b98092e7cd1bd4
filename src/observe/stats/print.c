/*
 * print.c: the tables of vmstat -z and vmstat -m, and the summary.
 */
#include "observe/stats/print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "malloc/class.h"
#include "observe/stats/collect.h"

#define NAME_AND_SIZE_COLUMNS 26
#define TYPE_COLUMNS 16
/* Any process has about this much of code, stacks and data. */
#define LEAST_FOREIGN_BYTES (32 * MIB)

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

struct text
print_large_name(const struct uma_large_stats *row)
{
	struct text name;

	(void)snprintf(name.chars, sizeof(name.chars), "large-%.8s",
	    row->up_to != UINT64_MAX ? text_scaled(row->up_to, 1024, 3).chars : "more");
	return name;
}

static void
print_zone(const struct uma_zone_stats *zone, size_t columns, FILE *stream)
{
	const struct text name = text_for_terminal(zone->name);

	(void)fprintf(stream,
	    "%s:%*" PRIu64 ",%7" PRIu64 ",%8" PRIu64 ",%8" PRIu64 ",%8" PRIu64 ",%4" PRIu64
	    ",%4" PRIu64 ",%4" PRIu64 "\n",
	    name.chars, (int)excess(columns, strlen(name.chars)), zone->size, zone->limit,
	    zone->used, zone->free, zone->requests, zone->fails, zone->sleeps, zone->xdomain);
}

/* A row of large blocks has their mean size, so that SIZE times USED is their bytes too. */
static void
print_zones(
    const struct uma_zone_stats *const *zones, const struct uma_heap_stats *heap, FILE *stream)
{
	size_t columns = NAME_AND_SIZE_COLUMNS;

	for (const struct uma_zone_stats *const *zone = zones; *zone != NULL; zone++)
		columns = max_size(columns,
		    strlen((*zone)->name) + (size_t)snprintf(NULL, 0, "%" PRIu64, (*zone)->size));
	(void)fprintf(stream, "ITEM%*s %7s %8s %8s %8s %4s %4s %4s\n", (int)columns - 3, "SIZE",
	    "LIMIT", "USED", "FREE", "REQ", "FAIL", "SLEEP", "XDOM");
	while (*zones != NULL)
		print_zone(*zones++, columns, stream);
	LARGE_ROW_FOREACH (row, heap) {
		struct uma_zone_stats zone = { .size = row->bytes / max_size(row->used, 1),
			.used = row->used,
			.requests = row->requests };

		name_copy(zone.name, print_large_name(row).chars);
		print_zone(&zone, columns, stream);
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
	size_t columns = TYPE_COLUMNS;

	for (size_t i = 0; i < snapshot->type_count; i++)
		columns = max_size(columns, strlen(snapshot->types[i].name));
	(void)fprintf(
	    stream, "%*s %4s %5s %3s Size(s)\n", (int)columns, "Type", "Use", "Memory", "Req");
	for (size_t i = 0; i < snapshot->type_count; i++) {
		const struct uma_type_stats *type = &snapshot->types[i];
		const char *separator = "";

		if (type->requests == 0)
			continue;
		(void)fprintf(stream, "%*s %4s %5s %4s ", (int)columns,
		    text_for_terminal(type->name).chars, text_scaled(type->in_use, 1000, 3).chars,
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

static struct text
scaled(uint64_t bytes)
{
	return text_scaled(bytes, 1024, 4);
}

/* The heap's own figure is an upper bound, so what is called foreign here is at least that. */
static void
print_kernels_count(const struct uma_heap_stats *heap, FILE *stream)
{
	const uint64_t rss = kernel_rss_bytes(heap), all = rss + heap->kernel_swap_bytes;
	const uint64_t anonymous =
	    excess(heap->kernel_anon_bytes + heap->kernel_swap_bytes, heap->resident_bytes);
	const uint64_t mapped = max_size(heap->kernel_file_bytes, heap->kernel_shared_bytes);
	const uint64_t foreign = anonymous + heap->kernel_file_bytes + heap->kernel_shared_bytes;

	(void)fprintf(stream,
	    "%-19s %14" PRIu64 " %6s\nanonymous %s; files %s; shared memory %s; swapped out %s\n",
	    "kernel's RSS", rss, scaled(rss).chars, scaled(heap->kernel_anon_bytes).chars,
	    scaled(heap->kernel_file_bytes).chars, scaled(heap->kernel_shared_bytes).chars,
	    scaled(heap->kernel_swap_bytes).chars);
	if (foreign < LEAST_FOREIGN_BYTES || foreign <= all / 2)
		return;
	(void)fprintf(stream, "most of the memory is not libuma's (%s of %s)\n%s is %s\n",
	    scaled(foreign).chars, scaled(all).chars, scaled(max_size(anonymous, mapped)).chars,
	    anonymous >= mapped ? "another allocator's or the program's own mappings and stacks"
		: mapped == heap->kernel_file_bytes ? "mapped files"
						    : "shared memory");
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
		    parts[i].name, parts[i].bytes, scaled(parts[i].bytes).chars, share / 10,
		    share % 10);
	}
	(void)fprintf(stream,
	    "large blocks %s; peak %s; limit %s; pressure %s; threads %" PRIu32 "\n",
	    scaled(heap->large_bytes).chars, scaled(heap->peak_resident_bytes).chars,
	    heap->memory_limit != 0 ? scaled(heap->memory_limit).chars : "none",
	    print_pressure_name(heap->pressure), heap->threads);
	if (kernel_rss_bytes(heap) != 0)
		print_kernels_count(heap, stream);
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
		print_zones(zones, &snapshot->heap, stream);
	if (begin(parts, UMA_PRINT_TYPES, stream))
		print_types(snapshot, class_sizes, stream);
	if (begin(parts, UMA_PRINT_KEGS, stream))
		print_kegs(snapshot, zones, stream);
	if (begin(parts, UMA_PRINT_SUMMARY, stream))
		print_summary(&snapshot->heap, stream);
	free(zones);
	return !ferror(stream);
}
