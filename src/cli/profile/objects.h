/*
 * objects.h: the programs and libraries that a profile's addresses lie in, opened with libdw.
 */
#pragma once

#include "heap.h"
#include "index.h"

struct object {
	const char *name; /* Of its file, without the directory. */
	uint64_t base;
	struct index
	    index; /* It has no module, after a warning, unless the build that ran was found. */
};

/* NULL if no file is mapped there. Only one heap may be asked about. */
struct object *object_at(const struct heap *heap, const struct target *target, uint64_t address);
