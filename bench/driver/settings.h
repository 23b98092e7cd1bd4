/*
 * settings.h: the options that every command shares.
 */
#ifndef BENCH_SETTINGS_H
#define BENCH_SETTINGS_H

#include "options.h"

#define RUNS_MAX 1000

struct settings {
	const char *peers; /* NULL is every one that is installed. */
	struct text_list libraries, variants, sweeps;
	const char *swept_conf; /* Follows every other setting in UMA_CONF. May be NULL. */
	unsigned int runs;
	double scale, timeout_s;
	const char *plot_directory;
	bool json, markdown, floor, verbose, help;
};

extern struct settings settings;
extern const struct option_spec settings_options[];

#endif
