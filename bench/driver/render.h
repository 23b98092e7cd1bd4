/*
 * render.h: the suite's document as tables and as charts.
 */
#ifndef BENCH_RENDER_H
#define BENCH_RENDER_H

#include <jansson.h>

void render_tables(json_t *document);
void render_charts(json_t *document);

#endif
