/*
 * meta.h: small records of the allocator's own, kept apart from callers' memory.
 */
#ifndef UMA_POOL_META_H
#define UMA_POOL_META_H

#include "os/lock.h"

#define META_MAX_BYTES 2048

extern HIDDEN struct lock meta_lock;

/* Zeroed and aligned to a cache line, or NULL. Never calls the pool's hook. */
void *meta_alloc(size_t bytes);
void meta_free(void *record);
/* Gives wholly free sheets back to the kernel. */
void meta_purge(size_t keep_bytes);

#endif
