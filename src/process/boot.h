/*
 * boot.h: start-up, which happens at first use or in a constructor, whichever comes first.
 */
#pragma once

#include "base/base.h"

enum boot_stage {
	BOOT_COLD,
	BOOT_PROCESS, /* Settings, the upcalls and the fork handlers. */
	BOOT_HEAP,    /* Also the bucket zones. */
};

extern HIDDEN _Atomic unsigned boot_stage;

void boot_process(void);
bool boot_heap_slow(void);
/* Once, from the constructor: what needs the environment, or may call the loader. */
void boot_on_load(void);

/* False if there is no memory even for that. */
static inline bool
boot_heap(void)
{
	return likely(atomic_load_explicit(&boot_stage, memory_order_acquire) == BOOT_HEAP) ||
	    boot_heap_slow();
}

void fork_register_handlers(void);

/*
 * Priorities. In a static link these constructors run before the program's own, and these
 * destructors after its own; the outer ones come first and go last.
 */
#define BOOT_OUTER 101
#define BOOT_INNER 102
