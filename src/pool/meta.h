/*
 * meta.h: small records of the allocator's own, kept apart from callers' memory.
 */
#pragma once

#include "base/lock.h"

#define META_MAX_BYTES 2048

#define META_BANKS 32u

/* A CPU's bank follows its arena, since slabs' records come and go with their pages. */
struct meta_bank {
	alignas(CACHE_LINE) struct lock lock;
	struct list with_room[META_MAX_BYTES / CACHE_LINE + 1];
};

extern HIDDEN struct meta_bank meta_banks[META_BANKS];
extern HIDDEN struct lock meta_sheets_lock;

/* Zeroed and aligned to a cache line, or NULL. Makes no upcall. */
void *meta_alloc(size_t bytes);
void meta_free(void *record);
/* Gives wholly free sheets back to the kernel. */
void meta_purge(size_t keep_bytes);
