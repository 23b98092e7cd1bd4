/*
 * object.h: the loaded program or library that an address lies in.
 */
#pragma once

#include <dlfcn.h>

#include "base/base.h"

/* Before glibc 2.35, every way to ask takes the loader's lock, and so nothing is found. */
#if defined(__GLIBC__) && !defined(DLFO_STRUCT_HAS_EH_DBASE)
#define HAS_OBJECTS false
#else
#define HAS_OBJECTS true
#endif

struct object {
	const char *path; /* Empty for the program. */
	uintptr_t bias;
	const uint8_t *unwind_index; /* .eh_frame_hdr, or NULL. */
};

bool object_find(uintptr_t address, struct object *object);
