/*
 * floor.h: allocators that do next to nothing. A floor's worker is built with malloc, calloc and
 * free renamed to some of these, and calls FLOOR_OPEN first. They serve one thread.
 */
#ifndef BENCH_FLOOR_H
#define BENCH_FLOOR_H

#include "rows.h"

/* Always the same block. */
void nothing_open(const struct load *load);
void *nothing_malloc(size_t size);
void nothing_free(void *item);

/* Always new memory, which faults as it is first written. */
void bump_open(const struct load *load);
void *bump_malloc(size_t size);

/* A resident block for each live item, large enough for any. The last one freed is used first. */
void stack_open(const struct load *load);
void *stack_malloc(size_t size);
void *stack_calloc(size_t count, size_t size);
void stack_free(void *item);

#endif
