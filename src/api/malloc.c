/*
 * malloc.c: the malloc family under uma_ names, with glibc's rules for sizes, alignments and errno.
 */
#include <errno.h>
#include <string.h>
#include <uma/malloc.h>

#include "observe/divert.h"
#include "process/boot.h"
#include "reclaim/reclaim.h"

static void *
fail(int error)
{
	errno = error;
	return NULL;
}

static NOINLINE void *
alloc_slow(size_t size, size_t align, int flags)
{
	int saved_errno = errno; /* A zone's callback, in a reclaim, may change it. */
	void *block = heap_alloc(
	    &(struct block_request){ .size = size, .align = align, .flags = M_NOWAIT | flags });

	errno = block != NULL ? saved_errno : ENOMEM;
	return block;
}

FAST_ENTRY void *
uma_malloc(size_t size)
{
	void *block;

	return likely(malloc_fast(size, &block)) ? block : alloc_slow(size, MALLOC_ALIGN, 0);
}

FAST_ENTRY void
uma_mfree(void *block)
{
	if (unlikely(!free_fast(block)) && block != NULL)
		heap_free(block, SLOT_NONE);
}

void
uma_free_sized(void *block, size_t size)
{
	(void)size; /* realloc() may have left the block in another class. */
	uma_mfree(block);
}

void
uma_free_aligned_sized(void *block, size_t align, size_t size)
{
	(void)align, (void)size;
	uma_mfree(block);
}

void *
uma_calloc(size_t count, size_t size)
{
	void *block;

	if (likely(calloc_fast(count, size, &block)))
		return block;
	return ckd_mul(&size, count, size) ? fail(ENOMEM) : alloc_slow(size, MALLOC_ALIGN, M_ZERO);
}

static NOINLINE void *
realloc_slow(void *block, size_t size)
{
	void *resized = copy_fast(block, size);

	if (resized != NULL || size == 0) {
		if (!free_fast(block))
			heap_free(block, SLOT_NONE);
		return resized;
	}
	resized = heap_resize(block,
	    &(struct block_request){ .size = size, .align = MALLOC_ALIGN, .flags = M_NOWAIT });
	return resized != NULL ? resized : fail(ENOMEM);
}

void *
uma_realloc(void *block, size_t size)
{
	if (realloc_fast(&block, size))
		return block;
	return block == NULL ? alloc_slow(size, MALLOC_ALIGN, 0) : realloc_slow(block, size);
}

void *
uma_reallocarray(void *block, size_t count, size_t size)
{
	return ckd_mul(&size, count, size) ? fail(ENOMEM) : uma_realloc(block, size);
}

/* `align` is a power of two. */
static inline void *
alloc_aligned(size_t align, size_t size)
{
	void *block;

	return likely(aligned_fast(align, size, &block)) ? block : alloc_slow(size, align, 0);
}

int
uma_posix_memalign(void **block, size_t align, size_t size)
{
	if (!is_posix_alignment(align))
		return EINVAL;
	void *aligned = alloc_aligned(align, size);

	if (aligned == NULL)
		return ENOMEM;
	*block = aligned;
	return 0;
}

void *
uma_aligned_alloc(size_t align, size_t size)
{
	return is_power_of_two(align) ? alloc_aligned(align, size) : fail(EINVAL);
}

void *
uma_memalign(size_t align, size_t size)
{
	return align <= SIZE_MAX / 2 + 1 ? alloc_aligned(next_power_of_two(align), size)
					 : fail(EINVAL);
}

void *
uma_valloc(size_t size)
{
	boot_process();
	return alloc_aligned(os_page_size(), size);
}

void *
uma_pvalloc(size_t size)
{
	boot_process();
	return size <= PTRDIFF_MAX ? uma_valloc(round_up(max_size(size, 1), os_page_size()))
				   : fail(ENOMEM);
}

size_t
uma_malloc_usable_size(const void *block)
{
	return block != NULL ? heap_size(block) : 0;
}

bool
uma_should_move(const void *block)
{
	struct uma_zone *zone = block_class(block);

	return zone != NULL && cache_should_move(zone, block);
}

void *
uma_move(void *block)
{
	const struct uma_zone *zone = block_class(block);

	if (zone == NULL)
		return block;
	KEEP_ERRNO;
	void *moved = heap_alloc_moved(&(struct block_request){
	    .size = zone->size, .align = MALLOC_ALIGN, .flags = M_NOWAIT | M_DIRECT });

	if (moved == NULL)
		return block;
	memcpy(moved, block, zone->size);
	heap_free_direct(block);
	return moved;
}

int
uma_malloc_trim(size_t pad)
{
	(void)pad;
	boot_process();
	return trim_heap();
}
