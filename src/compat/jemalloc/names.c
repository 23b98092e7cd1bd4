/*
 * names.c: jemalloc's names. As with libc's, only the fast paths are here, and the rest goes to the
 * copy of the library that is in use.
 */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "compat/jemalloc/jemalloc.h"
#include "compat/libc/displace.h"
#include "malloc/fast.h"

/* The program may hand these blocks to free(), so under another malloc they must be that one's. */
static void *
common_alloc(size_t size, int flags)
{
	void *block = flags & FLAGS_LOG_ALIGN ? memalign(flags_align(flags), size) : malloc(size);

	return block != NULL && flags & FLAGS_ZERO ? memset(block, 0, malloc_usable_size(block))
						   : block;
}

static void *
common_resize(void *block, size_t size, int flags)
{
	if (!(flags & (FLAGS_LOG_ALIGN | FLAGS_ZERO)))
		return realloc(block, size);
	void *moved = common_alloc(size, flags);

	if (moved != NULL) {
		memcpy(moved, block, min_size(size, malloc_usable_size(block)));
		free(block);
	}
	return moved;
}

static size_t
common_resize_in_place(void *block, size_t, size_t, int)
{
	return malloc_usable_size(block);
}

static void
common_free(void *block, int)
{
	free(block);
}

static size_t
common_size_for(size_t size, int)
{
	return size <= PTRDIFF_MAX ? size : 0;
}

static bool
common_should_move(const void *)
{
	return false;
}

static const struct jemalloc_blocks common_blocks = { common_alloc, common_resize,
	common_resize_in_place, common_free, common_size_for, common_should_move };

static COLD const struct jemalloc_blocks *
blocks_slow(void)
{
	displace_once();
	return peek(&malloc_is_ours) ? uma_process_jemalloc.blocks : &common_blocks;
}

static inline const struct jemalloc_blocks *
blocks(void)
{
	return likely(peek(&malloc_is_ours)) ? uma_process_jemalloc.blocks : blocks_slow();
}

static NOINLINE void *
alloc_slow(size_t size, int flags)
{
	return blocks()->alloc(size, flags);
}

static NOINLINE void
free_slow(void *block, int flags)
{
	blocks()->free(block, flags);
}

static NOINLINE size_t
size_for_slow(size_t size, int flags)
{
	return blocks()->size_for(size, flags);
}

FAST_ENTRY void *
mallocx(size_t size, int flags)
{
	void *block;

	return likely(flags == 0 && peek(&malloc_is_ours) && malloc_fast(size, &block))
	    ? block
	    : alloc_slow(size, flags);
}

void *
rallocx(void *block, size_t size, int flags)
{
	return blocks()->resize(block, size, flags);
}

size_t
xallocx(void *block, size_t size, size_t extra, int flags)
{
	return blocks()->resize_in_place(block, size, extra, flags);
}

FAST_ENTRY size_t
sallocx(const void *block, int)
{
	const size_t size = usable_size_fast(block);

	return likely(size != 0) ? size : malloc_usable_size((void *)block);
}

FAST_ENTRY void
dallocx(void *block, int flags)
{
	if (unlikely(flags_skip_cache(flags) || !free_fast(block)))
		free_slow(block, flags);
}

/* The size is no help: realloc() may have left the block in another class. */
FAST_ENTRY void
sdallocx(void *block, size_t, int flags)
{
	if (unlikely(flags_skip_cache(flags) || !free_fast(block)))
		free_slow(block, flags);
}

FAST_ENTRY size_t
nallocx(size_t size, int flags)
{
	const struct malloc_view *view = malloc_view();

	return likely(flags == 0 && peek(&malloc_is_ours) && size - 1 < view->zone_max)
	    ? view->sizes[class_of(size)]
	    : size_for_slow(size, flags);
}

int
mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size)
{
	size_t mib[MIB_MOST_WORDS], length = COUNT_OF(mib);
	const int error = uma_process_jemalloc.find(name, mib, &length);

	return error != 0 ? error
			  : uma_process_jemalloc.control(mib, length, old, old_size, new, new_size);
}

int
mallctlnametomib(const char *name, size_t *mib, size_t *length)
{
	return uma_process_jemalloc.find(name, mib, length);
}

int
mallctlbymib(
    const size_t *mib, size_t length, void *old, size_t *old_size, void *new, size_t new_size)
{
	return uma_process_jemalloc.control(mib, length, old, old_size, new, new_size);
}

/* Redis 7 adds this to its copy of jemalloc. */
int
je_get_defrag_hint(void *block)
{
	return blocks()->should_move(block);
}
