/*
 * json.c: the keys are those of vmstat --libxo json, and for kegs those under sysctl vm.uma.
 */
#include "json.h"

#include <err.h>
#include <jansson.h>
#include <stdlib.h>

#include "observe/stats/collect.h"
#include "observe/stats/print.h"
#include "observe/stats/text.h"

struct count {
	const char *key;
	uint64_t value;
};

#define ADD_COUNTS(object, ...) \
	add_counts(object, (const struct count[]){ __VA_ARGS__, { NULL, 0 } })
#define COUNTS(...) ADD_COUNTS(json_object(), __VA_ARGS__)
#define NAMED(key, name, ...) \
	ADD_COUNTS(with(json_object(), key, json_string(text_as_utf8(name).chars)), __VA_ARGS__)

static json_t *
with(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value) != 0)
		errx(EXIT_FAILURE, "no memory for JSON");
	return object;
}

static void
append(json_t *array, json_t *value)
{
	if (json_array_append_new(array, value) != 0)
		errx(EXIT_FAILURE, "no memory for JSON");
}

static json_t *
add_counts(json_t *object, const struct count *counts)
{
	for (; counts->key != NULL; counts++)
		with(object, counts->key,
		    json_integer((json_int_t)min_size(counts->value, INT64_MAX)));
	return object;
}

static json_t *
describe_keg(const struct uma_zone_stats *zone)
{
	json_t *domains = json_array();

	for (uint32_t i = 0; i < zone->domain_count; i++)
		append(domains,
		    COUNTS({ "pages", zone->domains[i].pages },
			{ "free_items", zone->domains[i].free_items },
			{ "free_slabs", zone->domains[i].free_slabs }));
	return with(
	    NAMED("name", zone->keg_name, { "rsize", zone->rsize }, { "ppera", zone->ppera },
		{ "ipers", zone->ipers }, { "align", zone->align }, { "reserve", zone->reserve }),
	    "domain", domains);
}

static void
add_details(json_t *object, const struct uma_snapshot *snapshot, const struct uma_zone_stats *zone)
{
	json_t *domains = json_array(), *caches = json_array();

	ADD_COUNTS(object, { "frees", zone->frees }, { "flags", zone->flags },
	    { "bucket_size", zone->bucket_size }, { "bucket_size_max", zone->bucket_size_max },
	    { "sleepers", zone->sleepers });
	with(object, "keg",
	    zone->keg_id != 0 ? describe_keg(zone) : json_pack("{ss}", "name", "cache zone"));
	for (uint32_t i = 0; i < zone->domain_count; i++) {
		const struct uma_domain_stats *domain = &zone->domains[i];

		append(domains,
		    COUNTS({ "nitems", domain->nitems }, { "imax", domain->imax },
			{ "imin", domain->imin }, { "bimin", domain->bimin },
			{ "wss", domain->wss }, { "limin", domain->limin },
			{ "timin", domain->timin }));
	}
	for (size_t i = 0; i < zone->cache_count; i++) {
		const struct uma_cache_stats *cache = &snapshot->caches[zone->first_cache + i];

		append(caches,
		    COUNTS({ "cpu", cache->cpu }, { "allocs", cache->allocs },
			{ "frees", cache->frees }, { "alloc_items", cache->alloc_items },
			{ "alloc_capacity", cache->alloc_capacity },
			{ "free_items", cache->free_items },
			{ "free_capacity", cache->free_capacity },
			{ "cross_items", cache->cross_items }));
	}
	with(with(object, "domain", domains), "cache", caches);
}

static json_t *
describe_zones(const struct uma_snapshot *snapshot, bool detailed)
{
	const struct uma_zone_stats **order = print_order(snapshot);
	json_t *zones = json_array();

	if (order == NULL)
		err(EXIT_FAILURE, NULL);
	for (size_t i = 0; i < snapshot->zone_count; i++) {
		const struct uma_zone_stats *zone = order[i];
		json_t *object = NAMED("name", zone->name, { "size", zone->size },
		    { "limit", zone->limit }, { "used", zone->used }, { "free", zone->free },
		    { "requests", zone->requests }, { "fail", zone->fails },
		    { "sleep", zone->sleeps }, { "xdomain", zone->xdomain });

		if (detailed)
			add_details(object, snapshot, zone);
		append(zones, object);
	}
	free(order);
	return with(json_object(), "zone", zones);
}

static json_t *
describe_types(const struct uma_snapshot *snapshot, const uint64_t *class_sizes)
{
	json_t *types = json_array();

	for (size_t i = 0; i < snapshot->type_count; i++) {
		const struct uma_type_stats *type = &snapshot->types[i];

		if (type->requests == 0)
			continue;
		json_t *sizes = json_array();

		for (size_t index = 0, size;
		    (size = print_next_class(type, class_sizes, &index)) != 0;)
			append(sizes, json_integer((json_int_t)size));
		append(types,
		    with(NAMED("type", type->name, { "in-use", type->in_use },
			     { "memory-use", type->bytes }, { "requests", type->requests }),
			"size", sizes));
	}
	return with(json_object(), "memory", types);
}

static json_t *
describe_heap(const struct uma_heap_stats *heap)
{
	return NAMED("pressure", print_pressure_name(heap->pressure),
	    { "in-use", heap->in_use_bytes }, { "cpu-caches", heap->cpu_cache_bytes },
	    { "bucket-caches", heap->bucket_cache_bytes }, { "slab-free", heap->slab_free_bytes },
	    { "pool-free", heap->pool_free_bytes }, { "metadata", heap->metadata_bytes },
	    { "resident", heap->resident_bytes }, { "large", heap->large_bytes },
	    { "peak", heap->peak_resident_bytes }, { "mapped", heap->mapped_bytes },
	    { "released", heap->released_bytes }, { "limit", heap->memory_limit },
	    { "threads", heap->threads });
}

/* Files of older versions have neither of these. */
static void
add_large_and_kernel(json_t *document, const struct uma_heap_stats *heap)
{
	if (heap->large[0].up_to != 0) {
		json_t *rows = json_array();

		LARGE_ROW_FOREACH (row, heap)
			append(rows,
			    NAMED("name", print_large_name(row).chars, { "up-to", row->up_to },
				{ "used", row->used }, { "bytes", row->bytes },
				{ "requests", row->requests }));
		with(document, "large-blocks", rows);
	}
	if (kernel_rss_bytes(heap) != 0)
		with(document, "kernel",
		    COUNTS({ "rss", kernel_rss_bytes(heap) },
			{ "anonymous", heap->kernel_anon_bytes },
			{ "files", heap->kernel_file_bytes },
			{ "shared", heap->kernel_shared_bytes },
			{ "swapped", heap->kernel_swap_bytes }));
}

static json_t *
describe_source(const struct frame *frame)
{
	uint64_t oldest_ms = frame->readings->unix_time_ms;

	if (frame->sum == NULL)
		return COUNTS({ "pid", frame->readings->pid }, { "time-ms", oldest_ms });
	json_t *pids = json_array();

	for (size_t i = 0; i < frame->count; i++) {
		append(pids, json_integer((json_int_t)frame->readings[i].pid));
		oldest_ms = min_size(oldest_ms, frame->readings[i].unix_time_ms);
	}
	return ADD_COUNTS(with(json_object(), "pids", pids), { "time-ms", oldest_ms });
}

void
json_print_frame(const struct frame *frame, unsigned parts)
{
	json_t *document = describe_source(frame);

	if (parts & (UMA_PRINT_ZONES | UMA_PRINT_KEGS))
		with(document, "memory-zone-statistics",
		    describe_zones(frame->snapshot, parts & UMA_PRINT_KEGS));
	if (parts & UMA_PRINT_TYPES)
		with(document, "malloc-statistics",
		    describe_types(frame->snapshot, frame->class_sizes));
	with(document, "summary", describe_heap(&frame->snapshot->heap));
	add_large_and_kernel(document, &frame->snapshot->heap);
	json_dumpf(document, stdout, JSON_ENSURE_ASCII);
	putchar('\n');
	json_decref(document);
}
