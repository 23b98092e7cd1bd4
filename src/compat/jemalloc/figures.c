/*
 * figures.c: the statistics in jemalloc's terms. They stand still between epochs, so that a program
 * can subtract one from another.
 */
#include "compat/jemalloc/controls.h"
#include "observe/stats/collect.h"
#include "reclaim/helper.h"

/* No lock, for fork's sake. Two refreshes at once leave a mixture of two true readings. */
static _Atomic uint64_t figures[FIGURE_END];

static void
note_zone(struct sink *, const struct uma_zone_stats *zone)
{
	const unsigned index = zone->id - CLASS_FIRST_SLOT;

	if (index >= CLASS_COUNT)
		return;
	poke(&figures[FIGURE_CLASS_BLOCKS + index], zone->used);
	poke(&figures[FIGURE_CLASS_SLABS + index], zone->pages / zone->ppera);
}

void
figures_refresh(void)
{
	struct uma_heap_stats heap;

	collect(&own_view, &(struct sink){ .zone = note_zone }, &heap);
	const uint64_t page = heap.page_size;
	const uint64_t active = round_up(heap.in_use_bytes + heap.cpu_cache_bytes +
		heap.bucket_cache_bytes + heap.slab_free_bytes,
	    page);
	/* The parts are read one by one while other threads run, and must not exceed the whole. */
	const uint64_t resident = max_size(heap.resident_bytes, active + heap.metadata_bytes);
	const uint64_t lazy = min_size(pool_totals().lazy_bytes, heap.pool_free_bytes);
	const uint64_t fresh[FIGURE_CLASS_BLOCKS] = {
		[FIGURE_ALLOCATED] = heap.in_use_bytes,
		[FIGURE_ACTIVE] = active,
		[FIGURE_METADATA] = heap.metadata_bytes,
		[FIGURE_RESIDENT] = resident,
		[FIGURE_RETAINED] = excess(heap.mapped_bytes, resident),
		[FIGURE_SMALL_BYTES] = heap.in_use_bytes - heap.large_bytes,
		[FIGURE_LARGE_BYTES] = heap.large_bytes,
		[FIGURE_ACTIVE_PAGES] = active / page,
		[FIGURE_DIRTY_PAGES] = (heap.pool_free_bytes - lazy) / page,
		[FIGURE_LAZY_PAGES] = lazy / page,
		[FIGURE_PURGED_PAGES] = heap.released_bytes / page,
		[FIGURE_THREADS] = heap.threads,
		[FIGURE_HELPERS] =
		    (uint64_t)(peek(&helpers[HELPER_RECLAIMER].state) == HELPER_RUNNING) +
		    (peek(&helpers[HELPER_CALLER].state) == HELPER_RUNNING),
	};

	for (size_t i = FIGURE_ALLOCATED; i < COUNT_OF(fresh); i++)
		poke(&figures[i], fresh[i]);
	atomic_fetch_add(&figures[FIGURE_EPOCH], 1);
}

uint64_t
figure_at(size_t index)
{
	if (atomic_load(&figures[FIGURE_EPOCH]) == 0)
		figures_refresh();
	return peek(&figures[index]);
}
