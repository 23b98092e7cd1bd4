/*
 * names.h: lets one test source use libc's malloc names or, with UMA_NAMES defined, libuma's own.
 * Include it last.
 */
#ifndef SUPPORT_NAMES_H
#define SUPPORT_NAMES_H

#include <malloc.h>
#include <stdlib.h>

#ifdef UMA_NAMES

#include <uma/malloc.h>

#define malloc uma_malloc
#define calloc uma_calloc
#define realloc uma_realloc
#define reallocarray uma_reallocarray
#define posix_memalign uma_posix_memalign
#define aligned_alloc uma_aligned_alloc
#define memalign uma_memalign
#define valloc uma_valloc
#define pvalloc uma_pvalloc
#define free uma_mfree
#define free_sized uma_free_sized
#define free_aligned_sized uma_free_aligned_sized
#define malloc_usable_size uma_malloc_usable_size
#define malloc_trim uma_malloc_trim

#else

/* C23 */
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t align, size_t size);
#ifndef __GLIBC__
void *pvalloc(size_t size);
int malloc_trim(size_t pad);
#endif

#endif

#endif
