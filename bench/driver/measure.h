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
};

/* A program that the row needs and that is not installed, or NULL. */
const char *measure_lacks(const struct row *row);
struct sample measure(const struct entrant *entrant);

#endif
