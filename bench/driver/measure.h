/*
 * measure.h: one measurement of one row on one contender.
 */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "contender.h"
#include "rows.h"

/* A contender as it enters one row. */
struct entrant {
	struct contender contender;
	const struct row *row;
	const char *worker; /* A path. */
};

struct sample {
	const char *error;   /* If set, the rest is not. */
	const char *version; /* Of a library that the worker is linked with, or NULL. */
	double value;        /* In the family's unit. */
	double peak_rss_bytes;
	json_t *rss_over_time;
	json_t *held; /* If memory was counted: "lazy_bytes", "frames" and perhaps "peak_bytes". */
};

/* A program that the row needs and that is not installed, or NULL. */
const char *measure_lacks(const struct row *row);
struct sample measure(const struct entrant *entrant);
/* A process that plays a shape, and then rests until it holds `enough_bytes` or the time is up. */
struct process measure_shaper(const char *seed, unsigned int rest_ms, double enough_bytes);

#endif
