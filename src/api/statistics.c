/*
 * statistics.c: the public calls on statistics.
 */
#include <string.h>

#include "malloc/class.h"
#include "observe/stats/collect.h"
#include "observe/stats/print.h"
#include "process/boot.h"

/* Programs built before the calls had sizes have these. */
#define END_OF(type, field) (offsetof(struct type, field) + sizeof(((struct type *)0)->field))
#define HEAP_0_1_1 END_OF(uma_heap_stats, ledger_lock)
#define ZONE_0_1_1 END_OF(uma_zone_stats, cache_count)
#define SIZES_0_1_1 \
	HEAP_0_1_1, ZONE_0_1_1, END_OF(uma_cache_stats, frees), END_OF(uma_type_stats, classes)

static const struct record_sizes own_sizes = { UMA_STATS_SIZES };

struct uma_snapshot *
uma_snapshot_take_sized(size_t heap_size, size_t zone_size, size_t cache_size, size_t type_size)
{
	const struct record_sizes sizes = { heap_size, zone_size, cache_size, type_size };

	boot_process();
	struct uma_snapshot *own = snapshot_take(&own_view);

	if (own == NULL || memcmp(&sizes, &own_sizes, sizeof(sizes)) == 0)
		return own;
	struct uma_snapshot *resized = snapshot_resize(own, own_sizes, sizes);

	snapshot_free(own);
	return resized;
}

void
uma_snapshot_free(struct uma_snapshot *snapshot)
{
	snapshot_free(snapshot);
}

int
uma_snapshot_print_sized(const struct uma_snapshot *snapshot, FILE *stream, unsigned parts,
    size_t heap_size, size_t zone_size, size_t cache_size, size_t type_size)
{
	const struct record_sizes sizes = { heap_size, zone_size, cache_size, type_size };
	struct uma_snapshot *own = NULL;

	if (memcmp(&sizes, &own_sizes, sizeof(sizes)) != 0)
		snapshot = own = snapshot_resize(snapshot, sizes, own_sizes);
	bool printed = snapshot != NULL && print_snapshot(snapshot, NULL, stream, parts);

	snapshot_free(own);
	return printed ? 0 : -1;
}

void
uma_get_zone_stats_sized(uma_zone_t zone, struct uma_zone_stats *stats, size_t size)
{
	struct uma_zone_stats own;

	collect_own_zone(zone, &own);
	memcpy(memset(stats, 0, size), &own, min_size(size, sizeof(own)));
}

void
uma_get_heap_stats_sized(struct uma_heap_stats *stats, size_t size)
{
	struct uma_heap_stats own;

	boot_process();
	collect(&own_view, NULL, &own);
	memcpy(memset(stats, 0, size), &own, min_size(size, sizeof(own)));
}

size_t
uma_class_size(size_t index)
{
	return index < CLASS_COUNT ? class_size((unsigned)index) : 0;
}

#undef uma_snapshot_take
#undef uma_snapshot_print
#undef uma_get_zone_stats
#undef uma_get_heap_stats

struct uma_snapshot *
uma_snapshot_take(void)
{
	return uma_snapshot_take_sized(SIZES_0_1_1);
}

int
uma_snapshot_print(const struct uma_snapshot *snapshot, FILE *stream, unsigned parts)
{
	return uma_snapshot_print_sized(snapshot, stream, parts, SIZES_0_1_1);
}

void
uma_get_zone_stats(uma_zone_t zone, struct uma_zone_stats *stats)
{
	uma_get_zone_stats_sized(zone, stats, ZONE_0_1_1);
}

void
uma_get_heap_stats(struct uma_heap_stats *stats)
{
	uma_get_heap_stats_sized(stats, HEAP_0_1_1);
}
