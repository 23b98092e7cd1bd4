/*
 * floor.c: the floors' allocators. A shared library, so that a call costs what one to malloc does.
 */
#include "floor.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "worker.h"

#define HUGE_PAGE_BYTES (2 * MIB)
#define MALLOC_ALIGN ((size_t)16)
#define NOTHING_MAX_SIZE (256 * KIB)

static char *unused;
static void **top;

static char *
map_huge(size_t bytes)
{
	size_t length = roundup(bytes, HUGE_PAGE_BYTES);
	uintptr_t start = (uintptr_t)scratch(1, length + HUGE_PAGE_BYTES);
	char *memory = (char *)roundup(start, HUGE_PAGE_BYTES);

	/* A kernel that refuses has no huge pages for any allocator. */
	madvise(memory, length, MADV_HUGEPAGE);
	return memory;
}

void
nothing_open(const struct load *load)
{
	if (MAX(load->size, load->max_size) > NOTHING_MAX_SIZE)
		fail("this floor's block is too small for the row");
}

void *
nothing_malloc(size_t size)
{
	static char block[NOTHING_MAX_SIZE];

	(void)size;
	return block;
}

void
nothing_free(void *item)
{
	(void)item;
}

/* Rounding at most doubles a size, and the last block may overshoot. */
void
bump_open(const struct load *load)
{
	unused = map_huge(2 * (load->bytes + load->max_size));
}

void *
bump_malloc(size_t size)
{
	void *item = unused;

	unused += roundup(size, MALLOC_ALIGN);
	return item;
}

void
stack_open(const struct load *load)
{
	/* Blocks start in different cache sets, and away from the tables, which start a page. */
	size_t stride =
	    roundup(MAX(load->size, load->max_size), (size_t)2 * CACHE_LINE) + CACHE_LINE;
	size_t bytes = load->live * stride;
	char *blocks = memset(map_huge(bytes + PAGE_BYTES) + PAGE_BYTES / 2, 0, bytes);

	top = scratch(load->live, sizeof(*top));
	for (size_t i = load->live; i-- > 0;)
		*top++ = blocks + i * stride;
}

void *
stack_malloc(size_t size)
{
	(void)size;
	return *--top;
}

void *
stack_calloc(size_t count, size_t size)
{
	return memset(*--top, 0, count * size);
}

void
stack_free(void *item)
{
	*top++ = item;
}
