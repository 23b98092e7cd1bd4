/*
 * charts.h: the suite's document as charts.
 */
#ifndef BENCH_CHARTS_H
#define BENCH_CHARTS_H

#include <jansson.h>

void charts_draw(json_t *document);
/* The reading of `other` in one of its rows, over that of `name`. */
json_t *charts_speedup(json_t *row, const char *name, const char *other);

#endif
