/*
 * statistics.c: the public calls on statistics.
 */
#include "malloc/class.h"
#include "observe/stats/collect.h"
#include "observe/stats/print.h"
#include "process/boot.h"

struct uma_snapshot *
uma_snapshot_take(void)
{
	boot_process();
	return snapshot_take(&own_view);
}

void
uma_snapshot_free(struct uma_snapshot *snapshot)
{
	snapshot_free(snapshot);
}

int
uma_snapshot_print(const struct uma_snapshot *snapshot, FILE *stream, unsigned parts)
{
	return print_snapshot(snapshot, NULL, stream, parts) ? 0 : -1;
}

void
uma_get_zone_stats(uma_zone_t zone, struct uma_zone_stats *stats)
{
	collect_own_zone(zone, stats);
}

void
uma_get_heap_stats(struct uma_heap_stats *stats)
{
	boot_process();
	collect(&own_view, NULL, stats);
}

size_t
uma_class_size(size_t index)
{
	return index < CLASS_COUNT ? class_size((unsigned)index) : 0;
}
