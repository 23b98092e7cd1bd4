/*
 * plot.h: SVG charts, drawn by gnuplot into the directory that --plot names.
 */
#ifndef BENCH_PLOT_H
#define BENCH_PLOT_H

#include <jansson.h>

/* Makes the directory, or exits. Called first, so that no long run is wasted. */
void plot_prepare(void);
/* Draws NAME.svg from {label: ratio}: a bar for each, from 1 on a logarithmic axis. */
void plot_ratios(const char *name, const char *title, const char *axis, json_t *ratios);
/* Draws NAME.svg from {label: [[x, y], ...]}: a line for each. */
void plot_lines(
    const char *name, const char *title, const char *x_axis, const char *y_axis, json_t *series);

#endif
