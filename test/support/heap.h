/*
 * heap.h: many touched blocks at once, for tests of how memory comes back.
 */
#ifndef SUPPORT_HEAP_H
#define SUPPORT_HEAP_H

#include <uma/malloc.h>

#include "policy.h"
#include "thread.h"

#define MIXED_SIZES 0 /* From 16 bytes to 32 KiB. */
#define TOUCH_STRIDE (4 * KIB)

/* A chain links blocks through their first words. This one adds a block, unless malloc fails. */
static inline bool
chain_add(void **chain, size_t size)
{
	char *block = uma_malloc(size);

	if (block == NULL)
		return false;
	for (size_t i = 0; i < size; i += TOUCH_STRIDE)
		block[i] = 1;
	*(void **)block = *chain;
	*chain = block;
	return true;
}

static inline void *
chain_make(size_t total_bytes, size_t size)
{
	void *chain = NULL;

	for (size_t i = 0, bytes = 0; bytes < total_bytes; i++) {
		size_t next = size == MIXED_SIZES ? (size_t)16 << i % 12 : size;

		REQUIRE(chain_add(&chain, next));
		bytes += next;
	}
	return chain;
}

/* Frees up to `count` blocks, the newest first. */
static inline void
chain_shorten(void **chain, size_t count)
{
	for (; count > 0 && *chain != NULL; count--) {
		void *block = *chain;

		*chain = *(void **)block;
		uma_mfree(block);
	}
}

static inline void
chain_free(void *chain)
{
	chain_shorten(&chain, SIZE_MAX);
}

static inline void
churn(size_t total_bytes, size_t size)
{
	chain_free(chain_make(total_bytes, size));
}

/* Work for a crowd: leaves blocks of many classes in the thread's caches. */
static inline void
use_mixed_sizes(void *unused)
{
	(void)unused;
	churn(2 * MIB, MIXED_SIZES);
}

/* What the heap keeps without using it. */
static inline size_t
free_bytes(void)
{
	struct uma_heap_stats heap = heap_now();

	return heap.resident_bytes - heap.in_use_bytes - heap.metadata_bytes;
}

/* The kernel's word on it, give or take stacks and code. A sanitizer or qemu would swamp it. */
static inline bool
rss_is_within(size_t bytes)
{
	return HAS_SANITIZER || IS_EMULATED() || rss_bytes() <= bytes + 6 * MIB;
}

#endif
