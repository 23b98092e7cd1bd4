/*
 * boot.h: start-up, which happens at first use or in a constructor, whichever comes first.
 */
#ifndef UMA_PROCESS_BOOT_H
#define UMA_PROCESS_BOOT_H

#include "os/base.h"

enum boot_stage {
	BOOT_COLD,
	BOOT_PROCESS, /* Settings, the hook and the fork handlers. */
	BOOT_HEAP,    /* Also the bucket zones. */
};

extern HIDDEN _Atomic unsigned boot_stage;

void boot_process(void);
bool boot_heap_slow(void);

/* False if there is no memory even for that. */
static inline bool
boot_heap(void)
{
	return likely(atomic_load_explicit(&boot_stage, memory_order_acquire) == BOOT_HEAP) ||
	    boot_heap_slow();
}

void fork_register_handlers(void);

UMA_BEGIN_API
/* Exported, so that with both libraries loaded each constructor starts the copy that is in use. */
void uma_process_start(void);
void uma_process_stop(void);
UMA_END_API

#endif
