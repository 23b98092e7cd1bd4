/*
 * scenario.h: what `uma-bench run` can run besides rows: a study with its own options and tables.
 *
 * A scenario is added by listing it in main.c. It measures with contender.h and process.h, and
 * shows its results with table.h and plot.h.
 */
#ifndef BENCH_SCENARIO_H
#define BENCH_SCENARIO_H

#include <jansson.h>

#include "options.h"

struct scenario {
	const char *name;
	const char *summary;
	const struct option_spec *options; /* May be NULL. */
	/* Fills `results`, which --json prints under its name. Returns whether all went well. */
	bool (*run)(json_t *results);
	void (*print)(json_t *results);
	void (*plot)(json_t *results); /* May be NULL. */
};

#endif
