/*
 * snapshot.c: the collector's output as arrays, in mappings of their own.
 */
#include <string.h>

#include "observe/stats/collect.h"

struct array {
	char *base;
	size_t bytes, mapped_bytes;
};

struct builder {
	struct uma_snapshot snapshot; /* First, since it is what callers hand back. */
	struct sink sink;
	struct array zones, caches, types;
	size_t caches_before_zone;
	bool failed;
};

static void
array_free(const struct array *array)
{
	if (array->base != NULL)
		os_unmap(array->base, array->mapped_bytes);
}

static void
append(struct builder *builder, struct array *array, const void *element, size_t bytes)
{
	if (array->bytes + bytes > array->mapped_bytes) {
		size_t mapped = round_up(4 * array->mapped_bytes + 16 * bytes, os_page_size());
		char *base = os_map(0, mapped, os_page_size());

		if (base == NULL) {
			builder->failed = true;
			return;
		}
		if (array->base != NULL)
			memcpy(base, array->base, array->bytes);
		array_free(array);
		array->base = base;
		array->mapped_bytes = mapped;
	}
	memcpy(array->base + array->bytes, element, bytes);
	array->bytes += bytes;
}

static void
add_cache(struct sink *sink, const struct uma_cache_stats *stats)
{
	struct builder *builder = CONTAINER_OF(sink, struct builder, sink);

	append(builder, &builder->caches, stats, sizeof(*stats));
	builder->snapshot.cache_count++;
}

static void
add_zone(struct sink *sink, const struct uma_zone_stats *stats)
{
	struct builder *builder = CONTAINER_OF(sink, struct builder, sink);
	struct uma_zone_stats zone = *stats;

	zone.first_cache = builder->caches_before_zone;
	zone.cache_count = builder->snapshot.cache_count - zone.first_cache;
	builder->caches_before_zone = builder->snapshot.cache_count;
	append(builder, &builder->zones, &zone, sizeof(zone));
	builder->snapshot.zone_count++;
}

static void
add_type(struct sink *sink, const struct uma_type_stats *stats)
{
	struct builder *builder = CONTAINER_OF(sink, struct builder, sink);

	append(builder, &builder->types, stats, sizeof(*stats));
	builder->snapshot.type_count++;
}

struct uma_snapshot *
snapshot_take(const struct view *view)
{
	struct builder *builder = os_map(0, sizeof(*builder), os_page_size());

	if (builder == NULL)
		return NULL;
	builder->sink = (struct sink){ add_cache, add_zone, add_type };
	collect(view, &builder->sink, &builder->snapshot.heap);
	builder->snapshot.zones = (void *)builder->zones.base;
	builder->snapshot.caches = (void *)builder->caches.base;
	builder->snapshot.types = (void *)builder->types.base;
	if (!builder->failed)
		return &builder->snapshot;
	snapshot_free(&builder->snapshot);
	return NULL;
}

void
snapshot_free(struct uma_snapshot *snapshot)
{
	if (snapshot == NULL)
		return;
	struct builder *builder = CONTAINER_OF(snapshot, struct builder, snapshot);

	array_free(&builder->zones);
	array_free(&builder->caches);
	array_free(&builder->types);
	os_unmap(builder, sizeof(*builder));
}
