/*
 * stats.c: medians of runs, and means over rows.
 */
#include "stats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

static int
compare(const void *one, const void *other)
{
	double a = *(const double *)one, b = *(const double *)other;

	return (a > b) - (a < b);
}

/* The value `fraction` of the way from the least to the greatest. */
static double
quantile(const json_t *numbers, double fraction)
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
	return quantile(numbers, 0.5);
}

double
stats_spread(const json_t *numbers)
{
	double range = quantile(numbers, 1) - quantile(numbers, 0);

	return range == 0 ? 0 : range / 2 / stats_median(numbers);
}

/* The member `key`, which `make` supplies if there is none. */
static json_t *
member(json_t *object, const char *key, json_t *(*make)(void))
{
	if (json_object_get(object, key) == NULL)
		json_object_set_new(object, key, make());
	return json_object_get(object, key);
}

/* Files a row's ratios under summary[group][contender][peer][family]. */
static void
gather(json_t *summary, const char *group, json_t *row, const char *ratios_key)
{
	const char *family = json_string_value(json_object_get(row, "family"));
	const char *name, *peer;
	json_t *result, *ratio;

	json_object_foreach (json_object_get(row, "results"), name, result) {
		json_object_foreach (json_object_get(result, ratios_key), peer, ratio) {
			json_t *peers =
			    member(member(summary, group, json_object), name, json_object);

			json_array_append(
			    member(member(peers, peer, json_object), family, json_array), ratio);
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

json_t *
stats_summary(json_t *measured_rows)
{
	json_t *summary = must(json_object()), *row, *contenders, *peers, *families;
	const char *group, *name, *peer;
	size_t i;

	json_array_foreach (measured_rows, i, row)
		gather(summary, json_string_value(json_object_get(row, "group")), row, "speedup");
	json_array_foreach (measured_rows, i, row) {
		group = json_string_value(json_object_get(row, "group"));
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
