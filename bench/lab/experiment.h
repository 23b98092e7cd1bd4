/*
 * experiment.h: runs a load in several cases under several variants, each in a fresh process.
 *
 * A scenario's results are {experiment: {title, columns, cases: {case: {variant: {figure}}}}}. A
 * figure is a number or a series of points, or {median, least, most} if the experiment is timed.
 */
#ifndef BENCH_LAB_EXPERIMENT_H
#define BENCH_LAB_EXPERIMENT_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

/* A case or a variant. A list of them ends with a nameless one. */
struct choice {
	const char *name;
	const char *conf;       /* Settings for UMA_CONF, or NULL. */
	const char *parameters; /* The load's NAME=VALUE words, with spaces, or NULL. */
};

struct experiment {
	const char *name, *title;
	const char *load;                      /* Its name in load/main.c. */
	const char *parameters;                /* Cases override these, and variants both. */
	const struct choice *cases, *variants; /* The first variant is the baseline. */
	const char *columns;                   /* The figures to print, with spaces. */
	const char *speed; /* The figure to compare with the baseline's. NULL if it is not timed. */
	bool closed;       /* To the variants that --variant adds. */
};

/* Adds its results to those of the scenario. Returns whether every process succeeded. */
bool experiment_run(const struct experiment *experiment, json_t *results);
/* `amount` times --scale, and at least 1. */
size_t experiment_scaled(size_t amount);
/* Exits, naming the option, if the machine has less memory than that. */
void experiment_require_memory(size_t bytes, const char *option);

/* show.c */
void experiments_print(json_t *results);
/* The cases of an experiment. */
json_t *experiment_cases(json_t *results, const char *experiment);
/* Draws NAME.svg: for each case, every variant's speed over the baseline's. */
void experiment_plot_speed(json_t *results, const char *experiment, const char *name);

#endif
