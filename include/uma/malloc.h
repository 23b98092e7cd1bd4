/*
 * malloc.h: the malloc family under libuma's own names, for programs that keep another malloc.
 *
 * Each behaves as its glibc namesake. With libuma_malloc loaded they share its heap.
 */
#ifndef UMA_MALLOC_H
#define UMA_MALLOC_H

#include <uma/cache.h>

#define UMA_ALLOCATES __attribute__((malloc, warn_unused_result))

UMA_BEGIN_API

void *uma_malloc(size_t size) UMA_ALLOCATES;
void *uma_calloc(size_t count, size_t size) UMA_ALLOCATES;
void *uma_realloc(void *block, size_t size);
void *uma_reallocarray(void *block, size_t count, size_t size);
int uma_posix_memalign(void **block, size_t align, size_t size);
void *uma_aligned_alloc(size_t align, size_t size) UMA_ALLOCATES;
void *uma_memalign(size_t align, size_t size) UMA_ALLOCATES;
void *uma_valloc(size_t size) UMA_ALLOCATES;
void *uma_pvalloc(size_t size) UMA_ALLOCATES;

/* free(). zone(9) has taken the name uma_free for a type. */
void uma_mfree(void *block);
void uma_free_sized(void *block, size_t size);
void uma_free_aligned_sized(void *block, size_t align, size_t size);

size_t uma_malloc_usable_size(const void *block);
/* A full reclaim across all threads. Returns 1 if memory went back to the kernel. */
int uma_malloc_trim(size_t pad);

/* Whether moving this block would help to empty a slab. Also empties the caches of its size. */
bool uma_should_move(const void *block);
/*
 * Moves a block into a fuller slab, past the caches, and returns its address. Its contents, size
 * and alignment stay. It stays where it is if it is in no slab or memory has run out.
 */
void *uma_move(void *block) __attribute__((warn_unused_result));

UMA_END_API

#endif
