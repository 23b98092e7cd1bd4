/*
 * options.h: command-line options from tables, which also give --help.
 */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include <stddef.h>

#define LIST_MAX 16
#define OPTIONS_MAX 128

struct text_list {
	const char *items[LIST_MAX];
	size_t count;
};

/* One of the five targets is set, and gives the type. A table ends with a nameless option. */
struct option_spec {
	const char *name;
	const char *argument; /* Its name in --help. */
	const char *help;
	bool *flag;
	unsigned int *count; /* From 1 to `most`. */
	double *number;      /* Above 0, up to `most`. */
	const char **text;
	struct text_list *list; /* The option may be repeated. */
	double most;
	bool shapes_output; /* It changes no measurement, so it cannot be swept. */
};

/* Makes a table's options known. Names must differ from those of the tables before it. */
void options_add(const struct option_spec *table);
/* Stores each option, or exits naming the bad one. Returns the first operand's index. */
int options_parse(int argc, char **argv);
void options_store(const struct option_spec *spec, const char *text);
void options_print_help(void);

#endif
