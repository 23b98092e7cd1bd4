/*
 * scenario.h: what `uma-bench run` can run besides rows: a study with its own options and tables.
 *
 * It measures with contender.h and process.h, and shows its results with table.h and plot.h.
 */
#ifndef BENCH_SCENARIO_H
#define BENCH_SCENARIO_H

#include <jansson.h>

#include "options.h"

struct scenario {
	const char *name;
	const char *summary;
	const struct option_spec *options; /* May be NULL. */
	/* Fills `results`, which --json prints under its name. A sweep calls it for each point. */
	bool (*run)(json_t *results);
	void (*print)(json_t *results);
	void (*plot)(json_t *results); /* May be NULL. */
	/* Gives a sweep what to follow in the results; see sweep.h. */
	void (*follow)(json_t *results, json_t *panels);
};

/* Takes the members of a struct scenario. Linking the file into uma-bench then adds it. */
#define SCENARIO(...)                                                              \
	static const struct scenario *const scenario_entry                         \
	    __attribute__((used, section("scenarios"))) = &(const struct scenario) \
	{                                                                          \
		__VA_ARGS__                                                        \
	}

#endif
