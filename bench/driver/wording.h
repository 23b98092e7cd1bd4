/*
 * wording.h: what the suite's tables say: for a terminal, or in the form of docs/performance.md.
 */
#ifndef BENCH_WORDING_H
#define BENCH_WORDING_H

#include <jansson.h>

struct wording {
	const char *legend;
	const char *(*row)(const char *name, const char *unit);
	const char *(*allocator)(const char *name);
	const char *(*cell)(const char *name, const json_t *result);
	/* Adds the ratio of `other` to `name` to a line of the table, if it is worth a column. */
	void (*add_ratio)(json_t *table, const char *line, const char *name, const char *other,
	    const json_t *result);
	void (*add_mean)(
	    json_t *table, const char *group, const char *name, const char *other, double mean);
};

extern const struct wording terminal_wording, markdown_wording;

#endif
