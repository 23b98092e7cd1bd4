/*
 * sweep.h: repeats a measurement for each value that --sweep gives a setting or an option.
 */
#ifndef BENCH_SWEEP_H
#define BENCH_SWEEP_H

#include <jansson.h>

#include "options.h"

/* Measures into `results`, and adds to `panels` what to follow. Returns whether all went well. */
typedef bool sweep_measure(char **operands, size_t count, json_t *results, json_t *panels);

/* Lets --sweep vary a table's options. Each hides any setting of the same name. */
void sweep_allow(const struct option_spec *table);
/* Adds "sweep" to the document. Exits on a bad key or value before it measures anything. */
bool sweep_run(sweep_measure *measure, char **operands, size_t count, json_t *document);
void sweep_print(json_t *document);
void sweep_plot(json_t *document);

/*
 * Adds a panel, which becomes a table and a chart. Its name stays the same from point to point,
 * while its title may not. The caller fills the objects "lines", with readings, and "marks", with
 * numbers; see plot.h.
 */
json_t *sweep_panel(json_t *panels, const char *name, const char *title, const char *axis);
/* Adds a panel for each of the suite's rows in `results`, with a line for each allocator. */
void sweep_follow_rows(json_t *results, json_t *panels);

#endif
