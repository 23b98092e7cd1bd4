/*
 * info.c: formats the heap's statistics for mallinfo2(), malloc_stats() and malloc_info().
 */
#include "libc/info.h"

#include <uma/stats.h>

struct mallinfo2
info_wide(void)
{
	struct uma_heap_stats heap;

	uma_get_heap_stats(&heap);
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

void
info_print(FILE *stream)
{
	const struct mallinfo2 info = info_wide();

	(void)fprintf(stream, "system bytes     = %10zu\nin use bytes     = %10zu\n",
	    info.arena + info.hblkhd, info.uordblks + info.hblkhd);
}

int
info_print_xml(FILE *stream)
{
	const struct mallinfo2 info = info_wide();

	return fprintf(stream,
		   "<malloc version=\"1\">\n<total type=\"rest\" size=\"%zu\"/>\n"
		   "<total type=\"mmap\" size=\"%zu\"/>\n<system type=\"current\" size=\"%zu\"/>\n"
		   "</malloc>\n",
		   info.fordblks, info.hblkhd, info.arena) < 0
	    ? -1
	    : 0;
}
