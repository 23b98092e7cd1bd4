/*
 * collect.h: the one collector. It copies the allocator's structures through a view, which may be
 * of this process or of another, and hands what it finds to a sink.
 */
#pragma once

#include <uma/stats.h>

#include "observe/stats/root.h"
#include "vcpu/account.h"
#include "zone/zone.h"

struct view {
	/* Fills `to` with zeroes where it cannot read. */
	void (*read)(const struct view *view, void *to, const void *from, size_t bytes);
	const struct heap_root *root;
	bool is_own; /* Then the collector takes locks and holds, so nothing vanishes under it. */
};

/* Any may be NULL. They are called with no lock held; a zone's caches come before the zone. */
struct sink {
	void (*cache)(struct sink *sink, const struct uma_cache_stats *stats);
	void (*zone)(struct sink *sink, const struct uma_zone_stats *stats);
	void (*type)(struct sink *sink, const struct uma_type_stats *stats);
};

extern HIDDEN const struct view own_view;

void collect(const struct view *view, struct sink *sink, struct uma_heap_stats *heap);
void collect_own_zone(const struct uma_zone *zone, struct uma_zone_stats *stats);
void collect_own_type(const struct account *account, struct uma_type_stats *stats);

/* The memory that one item takes, with its padding and all its per-CPU copies. */
static inline uint64_t
collect_item_bytes(const struct uma_zone_stats *zone, const struct uma_heap_stats *heap)
{
	if (zone->flags & UMA_ZONE_PCPU)
		return zone->rsize * (zone->ppera * heap->page_size / UMA_PCPU_ALLOC_SIZE);
	return zone->keg_id != 0 ? zone->rsize : zone->size;
}

/* 0 if it is not known. */
static inline uint64_t
kernel_rss_bytes(const struct uma_heap_stats *heap)
{
	return heap->kernel_anon_bytes + heap->kernel_file_bytes + heap->kernel_shared_bytes;
}

/* The rows of large blocks that have been used. */
#define LARGE_ROW_FOREACH(row, heap)                              \
	for (const struct uma_large_stats *(row) = (heap)->large; \
	    (row) < (heap)->large + UMA_LARGE_ROWS; (row)++)      \
		if ((row)->requests != 0)

/* snapshot.c */
struct uma_snapshot *snapshot_take(const struct view *view);
/* The sizes of the records, as some program was built. */
struct record_sizes {
	size_t heap, zone, cache, type;
};
/* A copy with other sizes, or NULL with errno set. Each record is cut short or filled with 0. */
struct uma_snapshot *snapshot_resize(
    const struct uma_snapshot *snapshot, struct record_sizes from, struct record_sizes to);
void snapshot_free(struct uma_snapshot *snapshot);
