/*
 * sum.c: puts all the records in one array, sorts it, and folds neighbours that are alike.
 */
#include "sum.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "malloc/class.h"
#include "observe/stats/print.h"
#include "observe/stats/text.h"

/* Names that would be shown alike count as one, or two series could get the same labels. */
static int
compare_names(const char *one, const char *other)
{
	return strcmp(text_for_terminal(one).chars, text_for_terminal(other).chars);
}

static int
compare_zones(const void *one, const void *other)
{
	const struct uma_zone_stats *a = one, *b = other;

	return a->size != b->size ? (a->size > b->size) - (a->size < b->size)
				  : compare_names(a->name, b->name);
}

static int
compare_types(const void *one, const void *other)
{
	const struct uma_type_stats *a = one, *b = other;

	return compare_names(a->name, b->name);
}

/* 0 is no limit. */
static uint64_t
sum_of_limits(uint64_t one, uint64_t other)
{
	return one != 0 && other != 0 ? one + other : 0;
}

static void
add_zone(void *to, const void *from)
{
	struct uma_zone_stats *sum = to;
	const struct uma_zone_stats *zone = from;

	sum->limit = sum_of_limits(sum->limit, zone->limit);
	sum->used += zone->used;
	sum->free += zone->free;
	sum->requests += zone->requests;
	sum->frees += zone->frees;
	sum->fails += zone->fails;
	sum->sleeps += zone->sleeps;
	sum->xdomain += zone->xdomain;
}

static void
add_type(void *to, const void *from)
{
	struct uma_type_stats *sum = to;
	const struct uma_type_stats *type = from;

	sum->in_use += type->in_use;
	sum->bytes += type->bytes;
	sum->requests += type->requests;
	for (size_t i = 0; i < COUNT_OF(sum->classes); i++)
		sum->classes[i] |= type->classes[i];
}

/* Returns how many records are left. */
static size_t
fold(void *records, size_t count, size_t bytes, int (*compare)(const void *, const void *),
    void (*add)(void *to, const void *from))
{
	char *last = records;

	qsort(records, count, bytes, compare);
	for (size_t i = 1; i < count; i++) {
		const char *record = (char *)records + i * bytes;

		if (compare(last, record) == 0)
			add(last, record);
		else
			memmove(last += bytes, record, bytes);
	}
	return count != 0 ? (size_t)(last - (char *)records) / bytes + 1 : 0;
}

static void
add_heap(struct uma_heap_stats *sum, const struct uma_heap_stats *heap)
{
	sum->in_use_bytes += heap->in_use_bytes;
	sum->cpu_cache_bytes += heap->cpu_cache_bytes;
	sum->bucket_cache_bytes += heap->bucket_cache_bytes;
	sum->slab_free_bytes += heap->slab_free_bytes;
	sum->pool_free_bytes += heap->pool_free_bytes;
	sum->metadata_bytes += heap->metadata_bytes;
	sum->resident_bytes += heap->resident_bytes;
	sum->large_bytes += heap->large_bytes;
	sum->peak_resident_bytes += heap->peak_resident_bytes;
	sum->mapped_bytes += heap->mapped_bytes;
	sum->released_bytes += heap->released_bytes;
	sum->memory_limit = sum_of_limits(sum->memory_limit, heap->memory_limit);
	sum->threads += heap->threads;
	sum->pressure = (uint32_t)max_size(sum->pressure, heap->pressure);
	sum->kernel_anon_bytes += heap->kernel_anon_bytes;
	sum->kernel_swap_bytes += heap->kernel_swap_bytes;
	/* Workers map the same files and the same shared memory. */
	sum->kernel_file_bytes = max_size(sum->kernel_file_bytes, heap->kernel_file_bytes);
	sum->kernel_shared_bytes = max_size(sum->kernel_shared_bytes, heap->kernel_shared_bytes);
	for (size_t i = 0; i < UMA_LARGE_ROWS; i++) {
		sum->large[i].up_to = max_size(sum->large[i].up_to, heap->large[i].up_to);
		sum->large[i].used += heap->large[i].used;
		sum->large[i].bytes += heap->large[i].bytes;
		sum->large[i].requests += heap->large[i].requests;
	}
}

static struct uma_type_stats
with_own_classes(const struct uma_type_stats *type, const uint64_t *class_sizes)
{
	struct uma_type_stats copy = *type;

	memset(copy.classes, 0, sizeof(copy.classes));
	for (size_t index = 0, size; (size = print_next_class(type, class_sizes, &index)) != 0;) {
		const unsigned own = class_of(min_size(size, MALLOC_ZONE_MAX));

		copy.classes[own / 64] |= UINT64_C(1) << own % 64;
	}
	return copy;
}

struct uma_snapshot *
sum_readings(const struct reading *readings, size_t count)
{
	size_t zones = 0, types = 0;

	for (size_t i = 0; i < count; i++) {
		zones += readings[i].snapshot->zone_count;
		types += readings[i].snapshot->type_count;
	}
	struct uma_snapshot *sum =
	    calloc(1, sizeof(*sum) + zones * sizeof(*sum->zones) + types * sizeof(*sum->types));

	if (sum == NULL)
		err(EXIT_FAILURE, "no memory for the sum");
	sum->heap = readings[0].snapshot->heap;
	sum->zones = (void *)(sum + 1);
	sum->types = (void *)(sum->zones + zones);
	for (const struct reading *reading = readings; reading < readings + count; reading++) {
		const struct uma_snapshot *part = reading->snapshot;

		if (reading != readings)
			add_heap(&sum->heap, &part->heap);
		for (size_t i = 0; i < part->zone_count; i++)
			sum->zones[sum->zone_count++] = part->zones[i];
		for (size_t i = 0; i < part->type_count; i++)
			sum->types[sum->type_count++] =
			    with_own_classes(&part->types[i], reading->class_sizes);
	}
	sum->zone_count = fold(sum->zones, zones, sizeof(*sum->zones), compare_zones, add_zone);
	sum->type_count = fold(sum->types, types, sizeof(*sum->types), compare_types, add_type);
	/* Ids mean nothing across processes. Those of kegs now give the order of the table. */
	for (size_t i = 0; i < sum->zone_count; i++) {
		struct uma_zone_stats *zone = &sum->zones[i];

		zone->id = 0;
		zone->keg_id = zone->keg_id != 0 ? (uint32_t)i + 1 : 0;
		zone->first_cache = zone->cache_count = 0;
	}
	return sum;
}
