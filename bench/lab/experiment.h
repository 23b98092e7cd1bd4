/*
 * experiment.h: runs a load in several cases under several variants, each in a fresh process.
 *
 * A scenario's results are {experiment: {title, columns, cases: {case: {variant: {figure}}}}}. A
 * figure is a series of points or a reading (reading.h). With a speed, "ratio" is a figure too.
 */
#ifndef BENCH_LAB_EXPERIMENT_H
#define BENCH_LAB_EXPERIMENT_H

#include <jansson.h>
#include <stddef.h>

#include "scenario.h"

/* A case or a variant. A list of them ends with a nameless one. */
struct choice {
	const char *name;
	const char *conf;       /* Settings for UMA_CONF, or NULL. */
	const char *parameters; /* The load's NAME=VALUE words, with spaces, or NULL. */
};

/* A figure from FreeBSD's reports, which charts mark. A list ends with one that has no case. */
struct reported {
	const char *a_case, *variant, *figure;
	double value;
};

struct experiment {
	const char *name, *title;
	const char *load;                      /* Its name in LOAD(). */
	const char *parameters;                /* Cases override these, and variants both. */
	const struct choice *cases, *variants; /* The first variant is the baseline. */
	const char *columns;                   /* The figures to print, with spaces. */
	const char *speed; /* The figure that "ratio" compares with the baseline's, or NULL. */
	bool modelled;     /* It runs in virtual time, and its runs differ only in their seeds. */
	bool closed;       /* To the variants that --variant adds. */
	const struct reported *reported; /* May be NULL. */
};

/* Defines a scenario whose `run` calls experiment_run(). `options` and `plot` may be NULL. */
#define LAB_SCENARIO(name, summary, options, run, plot) \
	SCENARIO(name, summary, options, run, experiments_print, plot, experiments_follow)

/* What --only and --figure gave. */
extern struct text_list experiments_chosen, figures_chosen;
extern const struct option_spec experiment_options[], cost_options[];

/* Adds its results to those of the scenario. Returns whether every process succeeded. */
bool experiment_run(const struct experiment *experiment, json_t *results);
/* `amount` times --scale, and at least 1. */
size_t experiment_scaled(size_t amount);

/* show.c */
void experiments_print(json_t *results);
void experiments_follow(json_t *results, json_t *panels);
/* The cases of an experiment. */
json_t *experiment_cases(json_t *results, const char *experiment);
/* Draws NAME.svg: for each case, every variant's speed over the baseline's. */
void experiment_plot_speed(json_t *results, const char *experiment, const char *name);
/* Draws NAME.svg: a line for each variant, with the figure in each case. */
void experiment_plot_cases(json_t *results, const char *experiment, const char *figure,
    const char *name, const char *x_axis);

#endif
