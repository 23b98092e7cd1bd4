/*
 * block.h: malloc's blocks, of a class or large, off the fast path. Nothing here sets errno.
 */
#ifndef UMA_MALLOC_BLOCK_H
#define UMA_MALLOC_BLOCK_H

#include "malloc/fast.h"
#include "pool/density.h"

/* A zeroed block of this size comes from the pool, which knows what pages are zero already. */
#define ZEROED_IN_POOL_BYTES (32 * KIB)

/* `align` is a power of two and `flags` are those of uma_zalloc(). */
void *block_alloc(size_t size, size_t align, int flags);
/* These abort on an address that is not a live block, as far as they can tell. */
void block_free(void *block);
size_t block_size(const void *block);
/* NULL leaves the block as it was. */
void *block_resize(void *block, size_t size, int flags);

/* large.c: blocks of whole pages. The page map has each one's size. */
void *large_alloc(size_t size, size_t align, int flags);
/* For a block that realloc() is making larger. */
void *large_alloc_grown(size_t size, int flags);
void large_free(void *block, uintptr_t entry);
/* Whether it may stay as it is for `size`. */
bool large_suits(uintptr_t entry, size_t size);
/* Changes its size where it lies, if that can be done. */
bool large_resize(void *block, uintptr_t entry, size_t size);
/* Copies the first `bytes` of a block, and may shorten it meanwhile. */
void large_move(char *to, char *from, size_t bytes);

#endif
