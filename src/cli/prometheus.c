/*
 * prometheus.c: each process has series of its own, and the query sums them. A counter of the sum
 * would fall whenever a worker left, which Prometheus takes for a restart.
 */
#include "prometheus.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "observe/stats/collect.h"
#include "sum.h"

/* The format wants each metric's samples together, so they are gathered first. */
struct metric {
	const char *name;
	FILE *stream;
	char *text;
	size_t length;
};

struct metrics {
	struct metric all[32];
	size_t count;
	char *labels; /* Of the samples that come next. */
};

/* The caller frees it. */
static char *
quoted(const char *text)
{
	char *clean = format("%s", text), *result = format("%*s", 2 * (int)strlen(text) + 2, "");
	char *end = result;

	utf8_clean(clean, UTF8_HIDE_CONTROLS);
	*end++ = '"';
	for (const char *next = clean; *next != '\0'; *end++ = *next++)
		if (*next == '"' || *next == '\\')
			*end++ = '\\';
	memcpy(end, "\"", 2);
	free(clean);
	return result;
}

/* Takes over `labels`. */
static void
label(struct metrics *metrics, char *labels)
{
	free(metrics->labels);
	metrics->labels = labels;
}

static void
add(struct metrics *metrics, const char *name, const char *help, uint64_t value)
{
	struct metric *metric = metrics->all;

	while (metric < metrics->all + metrics->count && strcmp(metric->name, name) != 0)
		metric++;
	if (metric == metrics->all + COUNT_OF(metrics->all))
		abort();
	if (metric->name == NULL) {
		metrics->count++;
		metric->name = name;
		metric->stream = open_memstream(&metric->text, &metric->length);
		if (metric->stream == NULL)
			err(EXIT_FAILURE, NULL);
		(void)fprintf(metric->stream, "# HELP uma_%s %s\n# TYPE uma_%s %s\n", name, help,
		    name, strstr(name, "_total") != NULL ? "counter" : "gauge");
	}
	(void)fprintf(metric->stream, "uma_%s{%s} %" PRIu64 "\n", name, metrics->labels, value);
}

static void
add_heap(struct metrics *metrics, const char *process, const struct uma_heap_stats *heap)
{
	const struct part {
		const char *name;
		uint64_t bytes;
	} states[] = { { "in_use", heap->in_use_bytes }, { "cpu_caches", heap->cpu_cache_bytes },
		{ "bucket_caches", heap->bucket_cache_bytes },
		{ "slab_free", heap->slab_free_bytes }, { "pool_free", heap->pool_free_bytes },
		{ "metadata", heap->metadata_bytes } },
	  kinds[] = { { "anonymous", heap->kernel_anon_bytes },
		  { "files", heap->kernel_file_bytes }, { "shared", heap->kernel_shared_bytes },
		  { "swapped", heap->kernel_swap_bytes } };

	add(metrics, "resident_bytes", "The heap's pages that may be resident.",
	    heap->resident_bytes);
	add(metrics, "peak_resident_bytes", "The most that may have been resident.",
	    heap->peak_resident_bytes);
	if (heap->memory_limit != 0)
		add(metrics, "limit_bytes", "The setting memory_limit.", heap->memory_limit);
	add(metrics, "released_bytes_total", "Memory given back to the kernel.",
	    heap->released_bytes);
	add(metrics, "pressure_level", "0 is none, 1 low, 2 high and 3 critical.", heap->pressure);
	add(metrics, "threads", "Threads that have used the heap and still run.", heap->threads);
	for (size_t i = 0; i < COUNT_OF(states); i++) {
		label(metrics, format("%s,state=\"%s\"", process, states[i].name));
		add(metrics, "heap_bytes", "The parts of uma_resident_bytes.", states[i].bytes);
	}
	for (size_t i = 0; i < COUNT_OF(kinds) && kernel_rss_bytes(heap) != 0; i++) {
		label(metrics, format("%s,kind=\"%s\"", process, kinds[i].name));
		add(metrics, "kernel_bytes", "The kernel's count of the whole process.",
		    kinds[i].bytes);
	}
}

static void
add_zones(struct metrics *metrics, const char *process, const struct uma_snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->zone_count; i++) {
		const struct uma_zone_stats *zone = &snapshot->zones[i];
		const uint64_t bytes = collect_item_bytes(zone, &snapshot->heap);
		char *name = quoted(zone->name);

		label(
		    metrics, format("%s,zone=%s,size=\"%" PRIu64 "\"", process, name, zone->size));
		free(name);
		add(metrics, "zone_used_bytes", "Live items, with their padding.",
		    zone->used * bytes);
		add(metrics, "zone_free_bytes", "Free items in caches and slabs.",
		    zone->free * bytes);
		add(metrics, "zone_used_items", "Items allocated and not freed.", zone->used);
		if (zone->limit != 0)
			add(metrics, "zone_limit_items", "The zone's limit.", zone->limit);
		add(metrics, "zone_requests_total", "Allocations.", zone->requests);
		add(metrics, "zone_failures_total", "Allocations that failed.", zone->fails);
		if (zone->limit != 0 || zone->sleeps != 0)
			add(metrics, "zone_sleeps_total", "Waits at the limit.", zone->sleeps);
	}
	LARGE_ROW_FOREACH (row, &snapshot->heap) {
		char *bound =
		    row->up_to != UINT64_MAX ? format("%" PRIu64, row->up_to) : format("+Inf");

		label(metrics, format("%s,up_to=\"%s\"", process, bound));
		free(bound);
		add(metrics, "large_used_bytes", "Live large blocks, by doubling of size.",
		    row->bytes);
		add(metrics, "large_used_blocks", "Large blocks allocated and not freed.",
		    row->used);
		add(metrics, "large_requests_total", "Allocations of large blocks.", row->requests);
	}
}

static void
add_types(struct metrics *metrics, const char *process, const struct uma_snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->type_count; i++) {
		const struct uma_type_stats *type = &snapshot->types[i];
		char *name = quoted(type->name);

		label(metrics, format("%s,type=%s", process, name));
		free(name);
		add(metrics, "type_used_bytes", "Live blocks of a malloc type.", type->bytes);
		add(metrics, "type_used_blocks", "Blocks allocated and not freed.", type->in_use);
		add(metrics, "type_requests_total", "Allocations.", type->requests);
	}
}

void
prometheus_print(const struct frame *frame, unsigned parts)
{
	struct metrics metrics = {};

	for (size_t i = 0; i < frame->count; i++) {
		const struct reading *reading = &frame->readings[i];
		/* Two zones may have one name, but two series may not. */
		struct uma_snapshot *snapshot = sum_readings(reading, 1);
		char *argument = quoted(reading->target->argument);
		char *process = format("process=%s", argument);

		label(&metrics, format("%s", process));
		add(&metrics, "snapshot_timestamp_seconds", "When the figures were taken.",
		    reading->unix_time_ms / 1000);
		add_heap(&metrics, process, &snapshot->heap);
		if (parts & UMA_PRINT_ZONES)
			add_zones(&metrics, process, snapshot);
		if (parts & UMA_PRINT_TYPES)
			add_types(&metrics, process, snapshot);
		free(process);
		free(argument);
		free(snapshot);
	}
	for (struct metric *metric = metrics.all; metric < metrics.all + metrics.count; metric++) {
		if (fclose(metric->stream) != 0)
			err(EXIT_FAILURE, NULL);
		(void)fputs(metric->text, stdout);
		free(metric->text);
	}
	free(metrics.labels);
}
