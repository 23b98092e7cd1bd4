/*
 * fake_allocator.c: glibc's allocator under another library's roof, with libc's names or
 * mimalloc's.
 *
 * Requests of REFUSED_SIZE fail, so that the row burst/512 does.
 */
#include <stdlib.h>

#define REFUSED_SIZE 512

#ifdef MI_NAMES
#define NAME(name) mi_##name
#else
#define NAME(name) name
#endif

void *__libc_malloc(size_t size);
void *NAME(malloc)(size_t size);

void *
NAME(malloc)(size_t size)
{
	return size == REFUSED_SIZE ? NULL : __libc_malloc(size);
}

#ifdef MI_NAMES
void __libc_free(void *block);
void mi_free(void *block);
void mi_unused(void);

void
mi_free(void *block)
{
	__libc_free(block);
}

/* The loader wants the other names too. A row that reaches one fails. */
void
mi_unused(void)
{
	abort();
}

#define UNUSED(name) void mi_##name(void) __attribute__((alias("mi_unused")))
UNUSED(calloc);
UNUSED(realloc);
UNUSED(reallocarray);
UNUSED(aligned_alloc);
UNUSED(memalign);
UNUSED(valloc);
UNUSED(pvalloc);
UNUSED(posix_memalign);
UNUSED(usable_size);
UNUSED(new);
UNUSED(new_aligned);
UNUSED(free_size);
UNUSED(free_size_aligned);
#endif
