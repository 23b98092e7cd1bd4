/*
 * watch.c: zones or malloc types, largest first, with their rates since the last frame.
 */
#include "watch.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "observe/stats/collect.h"
#include "observe/stats/text.h"

#define CLEAR_SCREEN "\033[H\033[J"
/* The title, the summary, the heading, a file's age and the cursor's. */
#define LINES_BESIDE_ROWS 15

struct row {
	const char *name;
	uint32_t id;
	uint64_t used, bytes, free_bytes, allocs, frees, fails;
};

struct rows {
	struct row *items;
	size_t count;
};

static struct row
row_of_zone(const struct uma_zone_stats *zone, const struct uma_heap_stats *heap)
{
	uint64_t size = collect_item_bytes(zone, heap);

	return (struct row){ zone->name, zone->id, zone->used, zone->used * size, zone->free * size,
		zone->requests, zone->frees, zone->fails };
}

static struct row
row_of_type(const struct uma_type_stats *type, size_t index)
{
	return (struct row){ type->name, (uint32_t)index, type->in_use, type->bytes, 0,
		type->requests, excess(type->requests, type->in_use), 0 };
}

/* In order of id. */
static struct rows
rows_of(const struct reading *reading, bool types)
{
	const struct uma_snapshot none = {};
	const struct uma_snapshot *snapshot = reading != NULL ? reading->snapshot : &none;
	struct rows rows = { .count = types ? snapshot->type_count : snapshot->zone_count };

	rows.items = calloc(rows.count + 1, sizeof(*rows.items));
	if (rows.items == NULL)
		err(EXIT_FAILURE, NULL);
	for (size_t i = 0; i < rows.count; i++)
		rows.items[i] = types ? row_of_type(&snapshot->types[i], i)
				      : row_of_zone(&snapshot->zones[i], &snapshot->heap);
	return rows;
}

static int
by_id(const void *one, const void *other)
{
	const struct row *a = one, *b = other;

	return (a->id > b->id) - (a->id < b->id);
}

static int
by_bytes(const void *one, const void *other)
{
	const struct row *a = one, *b = other;
	uint64_t a_bytes = a->bytes + a->free_bytes, b_bytes = b->bytes + b->free_bytes;

	return a_bytes != b_bytes ? (a_bytes < b_bytes) - (a_bytes > b_bytes) : by_id(one, other);
}

static struct text
rate(uint64_t now, uint64_t before, uint64_t elapsed_us)
{
	if (elapsed_us == 0)
		return (struct text){ "-" };
	double per_second = (double)excess(now, before) * 1e6 / (double)elapsed_us;

	return text_scaled(
	    per_second < 0x1p63 ? (uint64_t)(per_second + 0.5) : UINT64_MAX, 1000, 5);
}

static void
print_row(const struct row *row, const struct rows *before, uint64_t elapsed_us)
{
	const struct row *old = bsearch(row, before->items, before->count, sizeof(*row), by_id);

	/* It is new, and may have the id of one that was destroyed. */
	if (old == NULL || strcmp(old->name, row->name) != 0) {
		old = row;
		elapsed_us = 0;
	}
	printf("%-24s %10" PRIu64 " %7s %7s %9s %9s %7s\n", text_for_terminal(row->name).chars,
	    row->used, text_scaled(row->bytes, 1024, 4).chars,
	    text_scaled(row->free_bytes, 1024, 4).chars,
	    rate(row->allocs, old->allocs, elapsed_us).chars,
	    rate(row->frees, old->frees, elapsed_us).chars,
	    rate(row->fails, old->fails, elapsed_us).chars);
}

void
watch_draw(const struct reading *now, const struct reading *before, unsigned parts)
{
	const bool types = parts & UMA_PRINT_TYPES;
	struct rows rows = rows_of(now, types), old_rows = rows_of(before, types);
	uint64_t elapsed_us = before != NULL ? excess(now->time_us, before->time_us) : 0;
	struct winsize window = {};
	size_t most_rows = SIZE_MAX;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row != 0) {
		(void)fputs(CLEAR_SCREEN, stdout);
		most_rows = max_size(excess(window.ws_row, LINES_BESIDE_ROWS), 1);
	} else if (before != NULL) {
		putchar('\n');
	}
	printf("process %" PRIu64 "\n\n", now->pid);
	uma_snapshot_print(now->snapshot, stdout, UMA_PRINT_SUMMARY);
	printf("\n%-24s %10s %7s %7s %9s %9s %7s\n", types ? "TYPE" : "ITEM", "USED", "BYTES",
	    "FREE", "ALLOCS/s", "FREES/s", "FAILS/s");
	qsort(rows.items, rows.count, sizeof(*rows.items), by_bytes);
	for (size_t i = 0; i < rows.count && most_rows > 0; i++) {
		if (rows.items[i].allocs + rows.items[i].fails + rows.items[i].free_bytes != 0) {
			print_row(&rows.items[i], &old_rows, elapsed_us);
			most_rows--;
		}
	}
	free(rows.items);
	free(old_rows.items);
}
