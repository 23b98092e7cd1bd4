/*
 * file.h: stats_file. Its start and finish do nothing unless it is set.
 */
#ifndef UMA_STATS_FILE_H
#define UMA_STATS_FILE_H

#include <uma/stats.h>

#include "stats/root.h"

/* The zones, the caches and the types follow, as arrays. */
struct stats_file_header {
	struct stamp stamp;
	uint64_t pid, unix_time_ms;
	uint64_t is_final; /* Written as the process exited. */
	uint64_t zone_count, cache_count, type_count;
	struct uma_heap_stats heap;
};

/* The clock of `unix_time_ms`. */
uint64_t stats_unix_time_ms(void);
void stats_file_start(void);
void stats_file_finish(void);

#endif
