/*
 * info.c: formats the heap's statistics for mallinfo2(), malloc_stats() and malloc_info().
 */
#include "compat/libc/info.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <uma/stats.h>

#include "vcpu/slot.h"

static struct mallinfo2
info_of(struct uma_heap_stats heap)
{
	size_t cached = heap.cpu_cache_bytes + heap.bucket_cache_bytes;

	return (struct mallinfo2){
		.arena = heap.resident_bytes - heap.large_bytes,
		.hblkhd = heap.large_bytes,
		.fsmblks = cached,
		.uordblks = heap.in_use_bytes - heap.large_bytes,
		.fordblks = cached + heap.slab_free_bytes + heap.pool_free_bytes,
		.keepcost = heap.pool_free_bytes,
	};
}

struct mallinfo2
info_wide(void)
{
	struct uma_heap_stats heap;

	uma_get_heap_stats(&heap);
	return info_of(heap);
}

/* These wrap around, as glibc's do. */
struct mallinfo
info_narrow(void)
{
	const struct mallinfo2 wide = info_wide();

	return (struct mallinfo){ .arena = (int)wide.arena,
		.hblkhd = (int)wide.hblkhd,
		.fsmblks = (int)wide.fsmblks,
		.uordblks = (int)wide.uordblks,
		.fordblks = (int)wide.fordblks,
		.keepcost = (int)wide.keepcost };
}

/* The last lines are glibc's, which scripts look for. */
static void
print_text(FILE *stream)
{
	struct uma_snapshot *snapshot = uma_snapshot_take();
	const struct mallinfo2 info = snapshot != NULL ? info_of(snapshot->heap) : info_wide();

	if (snapshot != NULL)
		uma_snapshot_print(snapshot, stream, UMA_PRINT_ZONES | UMA_PRINT_SUMMARY);
	(void)fprintf(stream,
	    "\nTotal (incl. mmap):\nsystem bytes     = %10zu\nin use bytes     = %10zu\n",
	    info.arena + info.hblkhd, info.uordblks + info.hblkhd);
	uma_snapshot_free(snapshot);
}

/* Free items stand for glibc's free chunks, and those in caches for its fast ones. */
static void
print_totals(FILE *stream, const struct uma_snapshot *snapshot)
{
	const struct mallinfo2 info = info_of(snapshot->heap);
	uint64_t cached = 0, in_slabs = 0;

	for (size_t i = 0; i < snapshot->zone_count; i++) {
		const struct uma_zone_stats *zone = &snapshot->zones[i];

		if (zone->keg_id == 0 || zone->flags & UMA_ZFLAG_BUCKET)
			continue;
		cached += zone->cpu_items + zone->bucket_items;
		in_slabs += zone->keg_items;
	}
	(void)fprintf(stream,
	    "<total type=\"fast\" count=\"%" PRIu64 "\" size=\"%zu\"/>\n"
	    "<total type=\"rest\" count=\"%" PRIu64 "\" size=\"%zu\"/>\n"
	    "<system type=\"current\" size=\"%zu\"/>\n"
	    "<system type=\"max\" size=\"%" PRIu64 "\"/>\n"
	    "<aspace type=\"total\" size=\"%" PRIu64 "\"/>\n",
	    cached, info.fsmblks, in_slabs, info.fordblks - info.fsmblks, info.arena,
	    snapshot->heap.peak_resident_bytes, snapshot->heap.mapped_bytes);
}

static int
print_xml(FILE *stream)
{
	struct uma_snapshot *snapshot = uma_snapshot_take();
	uint64_t from = 1;

	if (snapshot == NULL) {
		errno = ENOMEM;
		return -1;
	}
	(void)fputs("<malloc version=\"1\">\n<heap nr=\"0\">\n<sizes>\n", stream);
	/* The classes come first, smallest first. */
	for (size_t i = 0, index = 0; i < snapshot->zone_count; i++) {
		const struct uma_zone_stats *zone = &snapshot->zones[i];

		if (!(zone->flags & UMA_ZONE_MALLOC) || zone->id >= SLOT_FIRST_FREE ||
		    zone->free == 0)
			continue;
		while (uma_class_size(index) < zone->size)
			from = uma_class_size(index++) + 1;
		(void)fprintf(stream,
		    "  <size from=\"%" PRIu64 "\" to=\"%" PRIu64 "\" total=\"%" PRIu64
		    "\" count=\"%" PRIu64 "\"/>\n",
		    from, zone->size, zone->free * zone->size, zone->free);
	}
	(void)fputs("</sizes>\n", stream);
	print_totals(stream, snapshot);
	(void)fputs("</heap>\n", stream);
	print_totals(stream, snapshot);
	(void)fprintf(stream, "<total type=\"mmap\" size=\"%" PRIu64 "\"/>\n</malloc>\n",
	    snapshot->heap.large_bytes);
	uma_snapshot_free(snapshot);
	return ferror(stream) ? -1 : 0;
}

/* Writing is a cancellation point, and these calls are not. */
void
info_print(FILE *stream)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	print_text(stream);
	pthread_setcancelstate(cancel_state, NULL);
}

int
info_print_xml(FILE *stream)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	int result = print_xml(stream);

	pthread_setcancelstate(cancel_state, NULL);
	return result;
}
