/*
 * judge.h: `uma-bench shapes`, which holds allocators to the rule on generated heap shapes.
 */
#ifndef BENCH_SHAPE_JUDGE_H
#define BENCH_SHAPE_JUDGE_H

#include <jansson.h>

#include "driver/options.h"

extern const struct option_spec shapes_options[];

/* Adds "shapes" and the verdict to the document. Returns whether all ran and kept the rule. */
bool shapes_run(json_t *document);

#endif
