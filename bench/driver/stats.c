/*
 * stats.c: medians of runs, and means over rows.
 */
#include "stats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "document.h"
#include "text.h"

static int
compare(const void *one, const void *other)
{
	double a = *(const double *)one, b = *(const double *)other;

	return (a > b) - (a < b);
}

double
stats_quantile(const json_t *numbers, double fraction)
{
	size_t count = json_array_size(numbers);
	double *sorted = must(calloc(count, sizeof(*sorted)));
	double position = fraction * (double)(count - 1);

	for (size_t i = 0; i < count; i++)
		sorted[i] = json_number_value(json_array_get(numbers, i));
	qsort(sorted, count, sizeof(*sorted), compare);
	double value = (sorted[(size_t)floor(position)] + sorted[(size_t)ceil(position)]) / 2;

	free(sorted);
	return value;
}

double
stats_median(const json_t *numbers)
{
	return stats_quantile(numbers, 0.5);
}

double
stats_spread(const json_t *numbers)
{
	double range = stats_quantile(numbers, 1) - stats_quantile(numbers, 0);

	return range == 0 ? 0 : range / 2 / stats_median(numbers);
}

/* Files a row's ratios under summary[group][contender][peer][family]. */
static void
gather(json_t *summary, const char *group, json_t *row, const char *ratios_key)
{
	const char *family = text_at(row, "family");
	const char *name, *peer;
	json_t *result, *ratio;

	json_object_foreach (json_object_get(row, "results"), name, result) {
		json_object_foreach (json_object_get(result, ratios_key), peer, ratio) {
			json_t *peers =
			    member_at(member_at(summary, group, json_object), name, json_object);

			json_array_append(
			    member_at(member_at(peers, peer, json_object), family, json_array),
			    ratio);
		}
	}
}

static double
mean_of_families(json_t *families)
{
	const char *family;
	json_t *ratios, *ratio;
	double sum = 0;
	size_t i;

	json_object_foreach (families, family, ratios)
		json_array_foreach (ratios, i, ratio)
			sum += log(json_number_value(ratio)) / (double)json_array_size(ratios);
	return exp(sum / (double)json_object_size(families));
}

/* Its ratios are large enough to sway a mean, so one is given without it. */
static bool
is_realloc(const json_t *row)
{
	return strcmp(text_at(row, "family"), "realloc") == 0;
}

json_t *
stats_summary(json_t *measured_rows)
{
	json_t *summary = must(json_object()), *row, *contenders, *peers, *families;
	const char *group, *name, *peer;
	bool has_realloc = false;
	size_t i;

	json_array_foreach (measured_rows, i, row)
		has_realloc |= is_realloc(row);
	json_array_foreach (measured_rows, i, row) {
		group = text_at(row, "group");
		gather(summary, group, row, "speedup");
		if (has_realloc && strcmp(group, "malloc") == 0 && !is_realloc(row))
			gather(summary, "malloc without realloc", row, "speedup");
	}
	json_array_foreach (measured_rows, i, row) {
		group = text_at(row, "group");
		if (strcmp(group, "malloc") == 0 || strcmp(group, "programs") == 0)
			gather(summary, "peak_rss", row, "rss_ratio");
	}
	json_object_foreach (summary, group, contenders)
		json_object_foreach (contenders, name, peers)
			json_object_foreach (peers, peer, families)
				json_object_set_new(
				    peers, peer, json_real(mean_of_families(families)));
	return summary;
}
