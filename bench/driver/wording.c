/*
 * wording.c: the names and cells of the suite's tables.
 */
#include "wording.h"

#include <string.h>

#include "document.h"
#include "rows.h"
#include "table.h"
#include "text.h"

#define BEHIND 0.9 /* A ratio below this is set in bold. */

static bool
is(const char *name, const char *wanted)
{
	return strcmp(name, wanted) == 0;
}

static double
speedup_over(const json_t *result, const char *other)
{
	return number_at(json_object_get(result, "speedup"), other);
}

/* What was held at the peak where that was counted, and otherwise the peak RSS. */
static double
peak_mib_of(const json_t *result)
{
	const json_t *held = json_object_get(result, "held");

	return (held != NULL ? number_at(held, "peak_bytes")
			     : number_at(result, "peak_rss_bytes")) /
	    MIB;
}

static const char *
with_held_notes(const char *text, const json_t *result)
{
	const json_t *held = json_object_get(result, "held");
	double lazy_mib = number_at(held, "lazy_bytes") / MIB;

	if (lazy_mib >= 1)
		text = format("%s +%.0fM lazy", text, lazy_mib);
	return json_is_false(json_object_get(held, "frames")) ? format("%s RSS only", text) : text;
}

static const char *
terminal_row(const char *name, const char *unit)
{
	return format("%s (%s)", name, unit);
}

static const char *
terminal_allocator(const char *name)
{
	return name;
}

static const char *
terminal_cell(const char *name, const json_t *result)
{
	const char *text = format_number(number_at(result, "median"));
	double peak_mib = peak_mib_of(result);

	(void)name;
	if (json_array_size(json_object_get(result, "values")) > 1)
		text = format("%s ±%2.0f%%", text, 100 * number_at(result, "spread"));
	text = with_held_notes(text, result);
	return peak_mib > 0 ? format("%s %4sM", text, format_number(peak_mib)) : text;
}

static void
terminal_add_ratio(
    json_t *table, const char *line, const char *name, const char *other, const json_t *result)
{
	const char *text = format("%.2fx", speedup_over(result, other));

	table_set(table, line, format("%s vs %s", name, other),
	    is(other, "best") ? format("%s %s", text_at(result, "best_peer"), text) : text);
}

static void
terminal_add_mean(
    json_t *table, const char *group, const char *name, const char *other, double mean)
{
	table_set(table,
	    format("%s %s", name, is(group, "peak_rss") ? "peak RSS (less is better)" : group),
	    format("vs %s", other), format("%.2fx", mean));
}

const struct wording terminal_wording = {
	"A cell is the median, the spread and the peak RSS. Less is better.", terminal_row,
	terminal_allocator, terminal_cell, terminal_add_ratio, terminal_add_mean
};

static const char *
markdown_row(const char *name, const char *unit)
{
	return is(unit, "ns") ? format("`%s`", name) : format("`%s` (%s)", name, unit);
}

static const char *
markdown_allocator(const char *name)
{
	return is(name, "uma") ? "libuma" : is(name, "best") ? "Best peer" : name;
}

static const char *
markdown_cell(const char *name, const json_t *result)
{
	double median = number_at(result, "median");
	double peak_mib = peak_mib_of(result);
	const char *text = median >= 1e6 ? format("%sM", format_number(median / 1e6))
	    : median >= 1e4              ? format("%sk", format_number(median / 1e3))
					 : format_number(median);

	text = with_held_notes(text, result);
	return peak_mib > 0 && !is(name, "floor") ? format("%s (%.0f)", text, peak_mib) : text;
}

static void
markdown_add_ratio(
    json_t *table, const char *line, const char *name, const char *other, const json_t *result)
{
	double ratio = speedup_over(result, other);

	if (!is(other, "floor"))
		table_set(table, line,
		    format("%s / %s", markdown_allocator(other), markdown_allocator(name)),
		    format(ratio < BEHIND ? "**%.2f**" : "%.2f", ratio));
}

static void
markdown_add_mean(
    json_t *table, const char *group, const char *name, const char *other, double mean)
{
	name = markdown_allocator(name);
	table_set(table,
	    is(group, "peak_rss") ? format("Peak RSS: %s's over theirs", name)
				  : format("%s: theirs over %s's", group, name),
	    markdown_allocator(other), format("%.2f", mean));
}

const struct wording markdown_wording = {
	"Nanoseconds, unless a row has another unit; k is a thousand and M a million.\n"
	"Peak RSS in MiB is in brackets. Less is better.",
	markdown_row, markdown_allocator, markdown_cell, markdown_add_ratio, markdown_add_mean
};
