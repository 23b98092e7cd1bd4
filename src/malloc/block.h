/*
 * block.h: malloc's blocks, of a class or large, off the fast path. Nothing here sets errno.
 */
#pragma once

#include "malloc/fast.h"
#include "pool/density.h"

/* One call of the malloc family, on its way from the public name to a class or the pool. */
struct block_request {
	size_t size;
	size_t align;       /* A power of two. */
	int flags;          /* Those of uma_zalloc(). */
	unsigned type;      /* The slot of a malloc type, or SLOT_NONE. */
	const void *caller; /* The frame where backtraces start. Only observers set and use it. */
};

void *block_alloc(const struct block_request *request);
/* The usable size that it would give. */
size_t block_size_for(const struct block_request *request);
/* These abort on an address that is not a live block, as far as they can tell. */
void block_free(void *block);
size_t block_size(const void *block);
/* NULL for a large block, and for one in a zone or a slab that an observer has claimed. */
struct uma_zone *block_class(const void *block);
/* Whether block_resize() would leave it as it is. */
bool block_suits(const void *block, size_t size);
/* NULL leaves the block as it was. */
void *block_resize(void *block, const struct block_request *request);

/* large.c: blocks of whole pages. The page map has each one's size. */
void *large_alloc(const struct block_request *request);
void large_free(void *block, uintptr_t entry);
/* Whether it may stay as it is for `size`. */
bool large_suits(uintptr_t entry, size_t size);
/* Changes its size where it lies, if that can be done. */
bool large_resize(void *block, uintptr_t entry, size_t size);
/* Copies the first `bytes` of a block, and may shorten it meanwhile. */
void large_move(char *to, char *from, size_t bytes);
