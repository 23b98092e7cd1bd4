/*
 * charts.h: the suite's document as charts.
 */
#ifndef BENCH_CHARTS_H
#define BENCH_CHARTS_H

#include <jansson.h>

void charts_draw(json_t *document);

#endif
