/*
 * verdict.h: the rule, and how the shapes' results stand to it.
 */
#ifndef BENCH_SHAPE_VERDICT_H
#define BENCH_SHAPE_VERDICT_H

#include <jansson.h>

#define BAR "glibc"

/* The MiB that the rule allows where glibc holds so many. */
double verdict_allowed(double glibc_mib);
/* Adds "violations", "failures" and "summary" to "shapes". Returns whether the first two are empty.
 */
bool verdict_reach(json_t *document);
void verdict_print(json_t *document);

#endif
