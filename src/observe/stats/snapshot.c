/*
 * snapshot.c: the collector's output as arrays, in mappings of their own.
 */
#include <errno.h>
#include <string.h>

#include "observe/stats/collect.h"

#define MOST_HEAP_RECORD_BYTES (2 * KIB)
/* What follows the heap's record in a snapshot. */
#define INDEX_BYTES (sizeof(struct uma_snapshot) - sizeof(struct uma_heap_stats))

struct array {
	char *base;
	size_t bytes, mapped_bytes;
};

struct builder {
	union { /* First, since it is what callers hand back. */
		struct uma_snapshot snapshot;
		char resized[MOST_HEAP_RECORD_BYTES + INDEX_BYTES];
	};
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

static void *
resize_array(struct builder *builder, struct array *array, const void *records, size_t count,
    size_t from, size_t to)
{
	if (count == 0)
		return NULL;
	array->mapped_bytes = round_up(count * to, os_page_size());
	array->base = os_map(0, array->mapped_bytes, os_page_size());
	builder->failed |= array->base == NULL;
	for (size_t i = 0; array->base != NULL && i < count; i++)
		memcpy(array->base + i * to, (const char *)records + i * from, min_size(from, to));
	return array->base;
}

struct uma_snapshot *
snapshot_resize(
    const struct uma_snapshot *snapshot, struct record_sizes from, struct record_sizes to)
{
	struct uma_snapshot index;

	if (to.heap > MOST_HEAP_RECORD_BYTES) {
		errno = EINVAL;
		return NULL;
	}
	struct builder *builder = os_map(0, sizeof(*builder), os_page_size());

	if (builder != NULL) {
		memcpy((char *)&index + sizeof(index.heap), (const char *)snapshot + from.heap,
		    INDEX_BYTES);
		index.zones = resize_array(
		    builder, &builder->zones, index.zones, index.zone_count, from.zone, to.zone);
		index.caches = resize_array(builder, &builder->caches, index.caches,
		    index.cache_count, from.cache, to.cache);
		index.types = resize_array(
		    builder, &builder->types, index.types, index.type_count, from.type, to.type);
		memcpy(builder->resized, snapshot, min_size(from.heap, to.heap));
		memcpy(
		    builder->resized + to.heap, (char *)&index + sizeof(index.heap), INDEX_BYTES);
		if (!builder->failed)
			return &builder->snapshot;
		snapshot_free(&builder->snapshot);
	}
	errno = ENOMEM;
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
