/*
 * block.h: malloc's blocks, of a class or large, off the fast path. Nothing here sets errno.
 */
#ifndef UMA_MALLOC_BLOCK_H
#define UMA_MALLOC_BLOCK_H

#include "malloc/fast.h"

/* `align` is a power of two and `flags` are those of uma_zalloc(). */
void *block_alloc(size_t size, size_t align, int flags);
/* These abort on an address that is not a live block, as far as they can tell. */
void block_free(void *block);
size_t block_size(const void *block);
/* NULL leaves the block as it was. */
void *block_resize(void *block, size_t size, int flags);

/* large.c: blocks of whole pages. The page map has each one's size. */
void *large_alloc(size_t size, size_t align, int flags);
void large_free(void *block, uintptr_t entry);
/* Changes its size where it lies, if that can be done. */
bool large_resize(void *block, uintptr_t entry, size_t size);

#endif
