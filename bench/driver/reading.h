/*
 * reading.h: a figure with its spread.
 *
 * A reading is a number if it was counted, {median, least, most} if it varies between runs, and
 * null or NULL if the measurement failed.
 */
#ifndef BENCH_READING_H
#define BENCH_READING_H

#include <jansson.h>

struct range {
	double median, least, most;
};

/* From a JSON array of the runs' values, which may be NULL. */
json_t *reading_of(const json_t *numbers);
/* All NAN if it failed. */
struct range reading_range(const json_t *reading);
/* The ratio of the medians, within the widest range that two runs would give; or null. */
json_t *reading_ratio(const json_t *over, const json_t *under);
const char *reading_text(const json_t *reading);

#endif
