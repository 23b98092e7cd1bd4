/*
 * show.h: the forms in which a profile is put out, once its stacks have frames.
 */
#pragma once

#include "heap.h"

struct choice {
	enum figure count, bytes; /* The live ones, or the totals. */
	size_t top;
	bool is_growth;
};

/* Both merge the stacks that they would print alike. */
void show_table(struct heap *heap, const char *name, const struct choice *choice);
void show_folded(struct heap *heap, const struct choice *choice);
/* pprof.c. It has every figure, and `choice` says which one pprof shows first. */
void pprof_write(const struct heap *heap, const char *path, const struct choice *choice);
