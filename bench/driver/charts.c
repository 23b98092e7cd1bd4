/*
 * charts.c: ratios for each group, and the resident set over time for each row that has it.
 */
#include "charts.h"

#include <string.h>

#include "document.h"
#include "plot.h"
#include "text.h"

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
charts_draw(json_t *document)
{
	const char *group;
	json_t *each;
	size_t i;

	json_object_foreach (json_object_get(document, "summary"), group, each)
		chart_group(document, group);
	json_array_foreach (json_object_get(document, "rows"), i, each)
		chart_rss(each);
}
