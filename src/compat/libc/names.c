/*
 * names.c: libc's malloc family. One object file has them all, or a static link would pull in
 * libc's own for the rest.
 *
 * Past the fast path these call only exported uma_ functions. With both libraries in a process the
 * loader binds those to one copy, and so there is one heap. The names that an allocator ahead of us
 * may lack call the common ones, and so use its heap.
 */
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <uma/malloc.h>
#include <unistd.h>

#include "compat/libc/displace.h"
#include "compat/libc/info.h"
#include "malloc/fast.h"

/* glibc's other name for a function. It binds to ours, so a wrapper that calls it cannot loop. */
#define ALIAS(name, target) \
	extern typeof(target)(name) __attribute__((alias(#target), COPY_ATTRIBUTES(target)))
#ifdef __clang__
#define COPY_ATTRIBUTES(target) used
#else
#define COPY_ATTRIBUTES(target) copy(target)
#endif

static NOINLINE void *
malloc_slow(size_t size)
{
	displace_once();
	return uma_malloc(size);
}

static NOINLINE void *
calloc_slow(size_t count, size_t size)
{
	displace_once();
	return uma_calloc(count, size);
}

static NOINLINE void *
realloc_slow(void *block, size_t size)
{
	void *copy = copy_fast(block, size);

	if (copy == NULL)
		return uma_realloc(block, size);
	if (unlikely(!free_fast(block)))
		uma_mfree(block);
	return copy;
}

/* A wrapper ahead of us must see the block go. */
UMA_ALWAYS_INLINE void
free_by_any_name(void *block)
{
	if (unlikely(!peek(&malloc_is_ours) || !free_fast(block)))
		free(block);
}

UMA_BEGIN_API

void cfree(void *block);
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t align, size_t size);
void *pvalloc(size_t size);
void *__libc_pvalloc(size_t size);
int malloc_trim(size_t pad);
void malloc_stats(void);
int malloc_info(int options, FILE *stream);
int mallopt(int parameter, int value);
struct mallinfo mallinfo(void);
struct mallinfo2 mallinfo2(void);

FAST_ENTRY void *
malloc(size_t size)
{
	void *block;

	return likely(malloc_fast(size, &block)) ? block : malloc_slow(size);
}

FAST_ENTRY void
free(void *block)
{
	if (unlikely(!free_fast(block)) && block != NULL)
		uma_mfree(block);
}

FAST_ENTRY size_t
malloc_usable_size(void *block)
{
	size_t size = usable_size_fast(block);

	return likely(size != 0) ? size : uma_malloc_usable_size(block);
}

void
cfree(void *block)
{
	free(block);
}

FAST_ENTRY void
free_sized(void *block, size_t)
{
	free_by_any_name(block);
}

FAST_ENTRY void
free_aligned_sized(void *block, size_t, size_t)
{
	free_by_any_name(block);
}

FAST_ENTRY void *
calloc(size_t count, size_t size)
{
	void *block;

	return likely(calloc_fast(count, size, &block)) ? block : calloc_slow(count, size);
}

FAST_ENTRY void *
realloc(void *block, size_t size)
{
	return likely(realloc_fast(&block, size)) ? block : realloc_slow(block, size);
}

void *
reallocarray(void *block, size_t count, size_t size)
{
	if (likely(!ckd_mul(&size, count, size)))
		return realloc(block, size);
	errno = ENOMEM;
	return NULL;
}

int
posix_memalign(void **block, size_t align, size_t size)
{
	if (likely(is_posix_alignment(align) && aligned_fast(align, size, block)))
		return 0;
	return uma_posix_memalign(block, align, size);
}

void *
aligned_alloc(size_t align, size_t size)
{
	void *block;

	if (likely(is_power_of_two(align) && aligned_fast(align, size, &block)))
		return block;
	return uma_aligned_alloc(align, size);
}

void *
memalign(size_t align, size_t size)
{
	void *block;

	if (likely(is_power_of_two(align) && aligned_fast(align, size, &block)))
		return block;
	return uma_memalign(align, size);
}

void *
valloc(size_t size)
{
	return uma_valloc(size);
}

void *
pvalloc(size_t size)
{
	const size_t page = (size_t)getpagesize();

	return memalign(page, round_up(clamp_size(size, 1, PTRDIFF_MAX - page), page));
}

void *
__libc_pvalloc(size_t size)
{
	return uma_pvalloc(size);
}

int
malloc_trim(size_t pad)
{
	return uma_malloc_trim(pad);
}

/* Succeeds only for what then holds. Other parameters tune what this allocator does not have. */
int
mallopt(int parameter, int value)
{
	enum {
		TRIM_THRESHOLD = -1,
		MMAP_MAX = -4,
		LEAST_THRESHOLD = 32 << 20 /* Below it, keep_free decides. */
	};
	char setting[64];

	if (parameter != TRIM_THRESHOLD)
		return parameter == MMAP_MAX; /* No block has a mapping of its own. */
	bool holds = value < 0 || value >= LEAST_THRESHOLD;

	(void)snprintf(setting, sizeof(setting), "hold_free=%zu",
	    holds ? min_size((size_t)value, SIZE_MAX / 4) : 0);
	return uma_conf_set(setting, NULL) == 0 && holds;
}

struct mallinfo2
mallinfo2(void)
{
	return info_wide();
}

struct mallinfo
mallinfo(void)
{
	return info_narrow();
}

void
malloc_stats(void)
{
	info_print(stderr);
}

int
malloc_info(int options, FILE *stream)
{
	return options != 0 ? EINVAL : info_print_xml(stream);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
ALIAS(__libc_malloc, malloc);
ALIAS(__libc_free, free);
ALIAS(__libc_calloc, calloc);
ALIAS(__libc_realloc, realloc);
ALIAS(__libc_memalign, memalign);
ALIAS(__libc_valloc, valloc);
ALIAS(__libc_mallinfo, mallinfo);
ALIAS(__libc_mallopt, mallopt);

UMA_END_API
