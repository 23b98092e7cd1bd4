/*
 * stats.h: medians of runs, and means over rows.
 */
#ifndef BENCH_STATS_H
#define BENCH_STATS_H

#include <jansson.h>

/* Of a JSON array of numbers, which is not empty. */
double stats_median(const json_t *numbers);
/* The value `fraction` of the way from the least to the greatest. */
double stats_quantile(const json_t *numbers, double fraction);
/* Half the range, as a fraction of the median. */
double stats_spread(const json_t *numbers);

/*
 * Geometric means of the ratios in the suite's rows, each family counting once, as
 * {group: {libuma contender: {peer or "best": mean}}}. The group "peak_rss" has the RSS ratios of
 * the groups "malloc" and "programs". If that family ran, "malloc without realloc" is a group too.
 */
json_t *stats_summary(json_t *measured_rows);

#endif
