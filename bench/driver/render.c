/*
 * render.c: the suite's document as tables and as charts. Computes nothing.
 */
#include "render.h"

#include <stdbool.h>
#include <string.h>

#include "plot.h"
#include "rows.h"
#include "table.h"
#include "text.h"

static const char *
text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static double
number_at(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static void
print_allocators(json_t *document)
{
	const json_t *machine = json_object_get(document, "machine");
	const char *name;
	json_t *allocator;

	printf("%s, %.0f CPUs, Linux %s; medians of %.0f runs at scale %g\n",
	    text_at(machine, "processor"), number_at(machine, "cpus"), text_at(machine, "kernel"),
	    number_at(document, "runs"), number_at(document, "scale"));
	json_object_foreach (json_object_get(document, "allocators"), name, allocator) {
		const char *version = text_at(allocator, "version");
		const char *conf = text_at(allocator, "conf");

		if (version != NULL)
			printf("  %-12s %s%s%s\n", name, version, conf != NULL ? " with " : "",
			    conf != NULL ? conf : "");
	}
	puts("\nA cell is the median, the spread and the peak RSS. Less is better.\n"
	     "Memory rows and instruction counts are single runs.\n"
	     "A ratio is the other's median over libuma's. More is better.\n");
}

static const char *
cell_text(const json_t *result)
{
	if (text_at(result, "error") != NULL)
		return "failed";
	const char *text = format_number(number_at(result, "median"));
	double peak_mib = number_at(result, "peak_rss_bytes") / MIB;

	if (json_array_size(json_object_get(result, "values")) > 1)
		text = format("%s ±%2.0f%%", text, 100 * number_at(result, "spread"));
	return peak_mib > 0 ? format("%s %4sM", text, format_number(peak_mib)) : text;
}

static void
add_ratios(json_t *table, const char *line, const char *name, json_t *result, json_t *allocators)
{
	const char *other;
	json_t *ratio;

	json_object_foreach (json_object_get(result, "speedup"), other, ratio) {
		const char *text = format("%.2fx", json_number_value(ratio));
		const char *column = format("%s vs %s", name, other);

		if (strcmp(other, "best") == 0)
			table_set(table, line, column,
			    format("%s %s", text_at(result, "best_peer"), text));
		else if (strcmp(text_at(json_object_get(allocators, other), "role"), "peer") != 0)
			table_set(table, line, column, text);
	}
}

/* Rows share a table if they are of one group and have the same allocators, the floor aside. */
static const char *
table_key(json_t *row)
{
	const char *key = text_at(row, "group"), *name;
	json_t *result;

	json_object_foreach (json_object_get(row, "results"), name, result)
		if (strcmp(name, "floor") != 0)
			key = format("%s %s", key, name);
	return key;
}

static void
print_rows(json_t *document)
{
	json_t *table = must(json_object()), *row, *result;
	const char *key = "", *group = "", *name;
	size_t i;

	json_array_foreach (json_object_get(document, "rows"), i, row) {
		const char *line = format("%s (%s)", text_at(row, "name"), text_at(row, "unit"));

		if (strcmp(key, table_key(row)) != 0) {
			table_print(table, group);
			table = must(json_object());
			key = table_key(row);
			group = text_at(row, "group");
		}
		json_object_foreach (json_object_get(row, "results"), name, result)
			table_set(table, line, name, cell_text(result));
		json_object_foreach (json_object_get(row, "results"), name, result)
			add_ratios(
			    table, line, name, result, json_object_get(document, "allocators"));
	}
	table_print(table, group);
}

static void
print_summary(json_t *summary)
{
	json_t *table = must(json_object()), *contenders, *peers, *mean;
	const char *group, *name, *peer;

	json_object_foreach (summary, group, contenders) {
		bool is_rss = strcmp(group, "peak_rss") == 0;

		json_object_foreach (contenders, name, peers) {
			const char *line = is_rss ? format("%s peak RSS (less is better)", name)
						  : format("%s %s", name, group);

			json_object_foreach (peers, peer, mean)
				table_set(table, line, format("vs %s", peer),
				    format("%.2fx", json_number_value(mean)));
		}
	}
	table_print(table, "geometric means");
}

void
render_tables(json_t *document)
{
	if (json_array_size(json_object_get(document, "rows")) == 0)
		return;
	print_allocators(document);
	print_rows(document);
	print_summary(json_object_get(document, "summary"));
}

static void
chart_rss(json_t *row)
{
	json_t *series = must(json_object()), *result;
	const char *name;

	json_object_foreach (json_object_get(row, "results"), name, result) {
		json_t *points = json_object_get(result, "rss_over_time");

		if (json_array_size(points) > 1)
			json_object_set(series, name, points);
	}
	plot_lines(text_at(row, "name"), text_at(row, "name"), "seconds", "resident MiB", series);
	json_decref(series);
}

static void
chart_group(json_t *document, const char *group)
{
	json_t *ratios = must(json_object()), *row;
	size_t i;

	json_array_foreach (json_object_get(document, "rows"), i, row) {
		json_t *result = json_object_get(json_object_get(row, "results"), "uma");
		json_t *best = json_object_get(json_object_get(result, "speedup"), "best");

		if (best != NULL && strcmp(text_at(row, "group"), group) == 0)
			json_object_set(ratios, text_at(row, "name"), best);
	}
	plot_ratios(group, format("%s: libuma against the best peer on each row", group),
	    "best peer's median over libuma's (more is better)", ratios);
	json_decref(ratios);
}

void
render_charts(json_t *document)
{
	const char *group;
	json_t *each;
	size_t i;

	json_object_foreach (json_object_get(document, "summary"), group, each)
		chart_group(document, group);
	json_array_foreach (json_object_get(document, "rows"), i, each)
		chart_rss(each);
}
