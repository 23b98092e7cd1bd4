/*
 * render.h: the suite's document as tables.
 */
#ifndef BENCH_RENDER_H
#define BENCH_RENDER_H

#include <jansson.h>

void render_tables(json_t *document);

#endif
