/*
 * displace.h: one heap, though libc and perhaps other allocators are loaded behind this one.
 */
#pragma once

#include "compat/symbols.h"

extern HIDDEN _Atomic bool displace_has_begun;
/* Set at start-up, unless another malloc comes first, if only a wrapper. */
extern HIDDEN _Atomic bool malloc_is_ours;

void displace_slow(void);

/*
 * Other libraries' constructors run before ours. But dlopen() and pthread_create() allocate, so a
 * call from malloc comes before any plug-in is bound, and while there is one thread.
 */
static inline void
displace_once(void)
{
	if (unlikely(!peek(&displace_has_begun)))
		displace_slow();
}

static inline bool
image_is_allocator(const struct image *image)
{
	return image_symbol(image, "malloc") != NULL;
}

/* The first definition that is no allocator's, or NULL. */
void *displace_successor(const char *name);

/* A name that other allocators define and libuma does not export, and what can serve for it. */
struct stand_in {
	const char *name;
	void *function;
};

/* Ends with a null name. */
extern HIDDEN const struct stand_in stand_ins[];

/* operators.c's part, where that file is linked. */
HIDDEN void operators_start(void) __attribute__((weak));
