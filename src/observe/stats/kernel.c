/*
 * kernel.c: reads `status`, which is a few counters. smaps would walk the process's page tables.
 */
#include "observe/stats/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "base/base.h"

static uint64_t
bytes_at(const char *status, const char *label)
{
	const char *line = strstr(status, label);

	return line != NULL ? strtoull(line + strlen(label), NULL, 10) * KIB : 0;
}

bool
kernel_parse_status(const char *status, struct uma_heap_stats *heap)
{
	heap->kernel_anon_bytes = bytes_at(status, "\nRssAnon:");
	heap->kernel_file_bytes = bytes_at(status, "\nRssFile:");
	heap->kernel_shared_bytes = bytes_at(status, "\nRssShmem:");
	heap->kernel_swap_bytes = bytes_at(status, "\nVmSwap:");
	return strstr(status, "\nRssAnon:") != NULL;
}

void
kernel_read_own(struct textfile *scratch, struct uma_heap_stats *heap)
{
	kernel_parse_status(
	    textfile_read("/proc/thread-self/", "status", scratch->buffer, sizeof(scratch->buffer)),
	    heap);
}
