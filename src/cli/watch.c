/*
 * watch.c: zones and large blocks, or malloc types, largest first and with their rates. The name
 * comes last, where neither its length nor the width of its characters can move a column.
 */
#include "watch.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "observe/stats/collect.h"
#include "observe/stats/print.h"
#include "observe/stats/text.h"
#include "sum.h"

/* A line that wrapped would push the top of the frame off the screen. */
#define BEGIN_SCREEN "\033[H\033[J\033[?7l"
#define END_SCREEN "\033[?7h"
/* The title, two blank ones, the heading, a file's age and the cursor's. */
#define LINES_BESIDE_SUMMARY 6
#define COLUMNS "%6s %8s %6s %10s %9s %8s %7s  %s\n"

enum rate {
	GROWTH,
	ALLOCS,
	FREES,
	FAILS,
	RATES
};

struct row {
	struct text name;
	uint64_t size; /* With the name, it tells the row from the others. */
	uint64_t used, free_bytes;
	uint64_t counts[RATES]; /* GROWTH counts the bytes in use. */
	double rates[RATES];
	bool has_rates;
};

struct rows {
	struct row *items;
	size_t count;
};

static int
by_name(const void *one, const void *other)
{
	const struct row *a = one, *b = other;

	return a->size != b->size ? (a->size > b->size) - (a->size < b->size)
				  : strcmp(a->name.chars, b->name.chars);
}

static int
by_bytes(const void *one, const void *other)
{
	const struct row *a = one, *b = other;
	const uint64_t a_bytes = a->counts[GROWTH] + a->free_bytes,
		       b_bytes = b->counts[GROWTH] + b->free_bytes;

	return a_bytes != b_bytes ? (a_bytes < b_bytes) - (a_bytes > b_bytes) : by_name(one, other);
}

static struct row
row_without_slabs(struct text name, uint64_t used, uint64_t bytes, uint64_t requests)
{
	return (struct row){ name, .used = used,
		.counts = { bytes, requests, excess(requests, used) } };
}

/* Of their sum, in order of name. */
static struct rows
rows_of(const struct reading *readings, size_t count, bool types)
{
	struct uma_snapshot *sum = sum_readings(readings, count);
	struct row *items =
	    calloc(sum->type_count + sum->zone_count + UMA_LARGE_ROWS, sizeof(*items));
	struct row *end = items;

	if (items == NULL)
		err(EXIT_FAILURE, NULL);
	for (size_t i = 0; types && i < sum->type_count; i++) {
		const struct uma_type_stats *type = &sum->types[i];

		*end++ = row_without_slabs(
		    text_for_terminal(type->name), type->in_use, type->bytes, type->requests);
	}
	for (size_t i = 0; !types && i < sum->zone_count; i++) {
		const struct uma_zone_stats *zone = &sum->zones[i];
		const uint64_t bytes = collect_item_bytes(zone, &sum->heap);

		*end++ = (struct row){
			text_for_terminal(zone->name), zone->size, zone->used, zone->free * bytes,
			.counts = { zone->used * bytes, zone->requests, zone->frees, zone->fails }
		};
	}
	LARGE_ROW_FOREACH (row, &sum->heap) {
		if (!types)
			*end++ = row_without_slabs(
			    print_large_name(row), row->used, row->bytes, row->requests);
	}
	free(sum);
	qsort(items, (size_t)(end - items), sizeof(*items), by_name);
	return (struct rows){ items, (size_t)(end - items) };
}

static struct row *
find(const struct rows *rows, const struct row *like)
{
	return bsearch(like, rows->items, rows->count, sizeof(*like), by_name);
}

/* Each process has its own, since files are written at different times and processes leave. */
static void
add_rates(
    const struct rows *all, const struct reading *now, const struct reading *before, bool types)
{
	const double seconds = (double)excess(now->time_us, before->time_us) / 1e6;

	if (seconds == 0)
		return;
	const struct rows rows = rows_of(now, 1, types), old_rows = rows_of(before, 1, types);

	for (const struct row *row = rows.items; row < rows.items + rows.count; row++) {
		const struct row *old = find(&old_rows, row);
		struct row *sum = find(all, row);

		for (enum rate rate = 0; sum != NULL && rate < RATES; rate++) {
			const double change = (double)(int64_t)(row->counts[rate] -
			    (old != NULL ? old->counts[rate] : 0));

			/* A count of calls falls only when its zone has been destroyed. */
			if (change > 0 || rate == GROWTH)
				sum->rates[rate] += change / seconds;
			sum->has_rates = true;
		}
	}
	free(rows.items);
	free(old_rows.items);
}

static struct text
rate_text(const struct row *row, enum rate rate)
{
	const double value = row->rates[rate], size = (value < 0 ? -value : value) + 0.5;
	const uint64_t whole = size < 0x1p63 ? (uint64_t)size : UINT64_MAX;
	struct text text = { "-" };

	if (row->has_rates && rate == GROWTH && whole != 0)
		(void)snprintf(text.chars, sizeof(text.chars), "%c%.8s", value < 0 ? '-' : '+',
		    text_scaled(whole, 1024, 4).chars);
	else if (row->has_rates)
		text = text_scaled(whole, 1000, 5);
	return text;
}

/* Returns how many lines it took. */
static size_t
print_summary(const struct uma_snapshot *snapshot)
{
	size_t length, lines = 0;
	char *text;
	FILE *stream = open_memstream(&text, &length);

	if (stream == NULL || uma_snapshot_print(snapshot, stream, UMA_PRINT_SUMMARY) != 0 ||
	    fclose(stream) != 0)
		err(EXIT_FAILURE, NULL);
	for (size_t i = 0; i < length; i++)
		lines += text[i] == '\n';
	(void)fputs(text, stdout);
	free(text);
	return lines;
}

void
watch_draw(const struct frame *now, const struct frame *before, unsigned parts)
{
	const bool types = parts & UMA_PRINT_TYPES;
	const struct rows rows = rows_of(now->readings, now->count, types);
	struct winsize window = {};
	const bool on_screen = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row != 0;

	/* Those that are left keep their order. */
	for (size_t i = 0, old = 0; before != NULL && i < now->count; i++) {
		while (before->readings[old].target != now->readings[i].target)
			old++;
		add_rates(&rows, &now->readings[i], &before->readings[old], types);
	}
	qsort(rows.items, rows.count, sizeof(*rows.items), by_bytes);
	(void)fputs(on_screen ? BEGIN_SCREEN : before != NULL ? "\n" : "", stdout);
	if (now->sum == NULL)
		printf("process %" PRIu64 "\n\n", now->readings->pid);
	const size_t lines = print_summary(now->snapshot) + LINES_BESIDE_SUMMARY;
	size_t most_rows = on_screen ? max_size(excess(window.ws_row, lines), 1) : SIZE_MAX;

	printf("\n" COLUMNS, "BYTES", "GROWTH/s", "FREE", "USED", "ALLOCS/s", "FREES/s", "FAILS/s",
	    types ? "TYPE" : "ITEM");
	for (const struct row *row = rows.items; row < rows.items + rows.count && most_rows > 0;
	    row++) {
		if (row->counts[ALLOCS] + row->counts[FAILS] + row->free_bytes == 0)
			continue;
		printf(COLUMNS, text_scaled(row->counts[GROWTH], 1024, 4).chars,
		    rate_text(row, GROWTH).chars, text_scaled(row->free_bytes, 1024, 4).chars,
		    text_scaled(row->used, 1000, 9).chars, rate_text(row, ALLOCS).chars,
		    rate_text(row, FREES).chars, rate_text(row, FAILS).chars, row->name.chars);
		most_rows--;
	}
	(void)fputs(on_screen ? END_SCREEN : "", stdout);
	free(rows.items);
}
