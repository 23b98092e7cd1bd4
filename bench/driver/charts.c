/*
 * charts.c: ratios for each group, and the resident set over time for each row that has it.
 */
#include "charts.h"

#include <string.h>

#include "document.h"
#include "plot.h"
#include "reading.h"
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
	plot_lines(&(struct chart){ text_at(row, "name"), text_at(row, "name"), "seconds",
	    "resident MiB", .data = series });
	json_decref(series);
}

json_t *
charts_speedup(json_t *row, const char *name, const char *other)
{
	json_t *results = json_object_get(row, "results");
	json_t *own = reading_of(json_object_get(json_object_get(results, name), "values"));
	json_t *theirs = reading_of(json_object_get(json_object_get(results, other), "values"));
	json_t *ratio = reading_ratio(theirs, own);

	json_decref(own);
	json_decref(theirs);
	return ratio;
}

static void
chart_group(json_t *document, const char *group)
{
	json_t *ratios = must(json_object()), *row;
	size_t i;

	json_array_foreach (json_object_get(document, "rows"), i, row) {
		json_t *result = json_object_get(json_object_get(row, "results"), "uma");
		const char *best = text_at(result, "best_peer");

		if (best != NULL && strcmp(text_at(row, "group"), group) == 0)
			json_object_set_new(
			    ratios, text_at(row, "name"), charts_speedup(row, "uma", best));
	}
	plot_ratios(
	    &(struct chart){ group, format("%s: libuma against the best peer on each row", group),
		"best peer's median over libuma's (more is better)", .data = ratios });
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
