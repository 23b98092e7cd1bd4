/*
 * plot.h: SVG charts, drawn by gnuplot into the directory that --plot names.
 */
#ifndef BENCH_PLOT_H
#define BENCH_PLOT_H

#include <jansson.h>

struct chart {
	const char *name; /* Of the file, without ".svg". */
	const char *title, *x_axis, *y_axis;
	json_t *data;  /* Has readings, whose ranges become error bars; see reading.h. */
	json_t *marks; /* {label: number}: figures that FreeBSD reported. May be NULL. */
};

/* Makes the directory, or exits. Called first, so that no long run is wasted. */
void plot_prepare(void);
/* From {label: ratio}: bars from 1 on a logarithmic axis. A mark goes on the bar of its label. */
void plot_ratios(const struct chart *chart);
/*
 * From {label: [[x, reading], ...]}: a line for each, and a level across the chart for each mark.
 * Values of x that are strings are spaced evenly, in the order in which they first appear.
 */
void plot_lines(const struct chart *chart);

#endif
