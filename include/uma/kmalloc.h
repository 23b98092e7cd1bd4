/*
 * kmalloc.h: FreeBSD's malloc(9), which accounts each block to a type.
 *
 * The names gain "uma_k", since libc has the plain ones. Flags are those of <uma/uma.h>.
 */
#ifndef UMA_KMALLOC_H
#define UMA_KMALLOC_H

#include <uma/uma.h>

UMA_BEGIN_API

/* A type registers itself at first use. */
struct uma_malloc_type {
	const char *shortdesc; /* Its name in statistics; the first 63 bytes are copied. */
	const char *longdesc;
	void *account; /* The allocator's; starts NULL. */
};

#define UMA_MALLOC_DEFINE(type, shortdesc, longdesc) \
	struct uma_malloc_type type[1] = { { shortdesc, longdesc, NULL } }
#define UMA_MALLOC_DECLARE(type) extern struct uma_malloc_type type[1]

UMA_MALLOC_DECLARE(UMA_M_CACHE);
UMA_MALLOC_DECLARE(UMA_M_DEVBUF);
UMA_MALLOC_DECLARE(UMA_M_TEMP);

void *uma_kmalloc(size_t size, struct uma_malloc_type *type, int flags);
/* Overflow aborts. */
void *uma_kmallocarray(size_t count, size_t size, struct uma_malloc_type *type, int flags);
/* `align` is a power of two. */
void *uma_kmalloc_aligned(size_t size, size_t align, struct uma_malloc_type *type, int flags);
/* On failure uma_krealloc() keeps the old block, and uma_kreallocf() frees it. */
void *uma_krealloc(void *block, size_t size, struct uma_malloc_type *type, int flags);
void *uma_kreallocf(void *block, size_t size, struct uma_malloc_type *type, int flags);
void uma_kfree(void *block, struct uma_malloc_type *type);
/* Wipes the whole block first. */
void uma_kzfree(void *block, struct uma_malloc_type *type);
size_t uma_kmalloc_usable_size(const void *block);
/* The size class that a request gets, or 0 if it gets whole pages. */
size_t uma_kmalloc_size(size_t size);
/* Removes a type from the statistics, with a warning if blocks of it are live. */
void uma_malloc_type_destroy(struct uma_malloc_type *type);

UMA_END_API

#endif
