/*
 * blocks.c: mallocx() and its kin, with their flags. Unlike malloc's, these sizes are promises: a
 * new block has just what nallocx() says, and a request for zeroes covers all of it.
 */
#include <uma/malloc.h>

#include "compat/jemalloc/arenas.h"
#include "compat/jemalloc/jemalloc.h"
#include "keg/slab.h"
#include "observe/debug/mode.h"
#include "observe/divert.h"
#include "process/boot.h"

/* The hint has just named a block, so the next one past the caches is its new place. */
static THREAD_LOCAL bool is_moving;

static struct block_request
request_for(size_t size, int flags)
{
	return (struct block_request){ .size = size,
		.align = max_size(flags_align(flags), MALLOC_ALIGN),
		.flags = M_NOWAIT | (flags & FLAGS_ZERO ? M_ZERO : 0) |
		    (flags_skip_cache(flags) ? M_DIRECT : 0) };
}

static size_t
size_for(size_t size, int flags)
{
	const struct block_request request = request_for(max_size(size, 1), flags);

	boot_process();
	if (size > POOL_MAX_BYTES || request.align > POOL_MAX_BYTES)
		return 0;
	/* A checked block has no byte to spare. */
	if (peek(&heap_is_diverted) && (peek(&debug.on) || (conf.debug && debug_start())) &&
	    debug.sample == 1)
		return request.size;
	return block_size_for(&request);
}

static bool
should_move(const void *block)
{
	return is_moving = uma_should_move(block);
}

static NOINLINE void *
alloc_slow(size_t size, int flags, int more_flags)
{
	KEEP_ERRNO;
	struct block_request request = request_for(size, flags);
	const bool moves = is_moving && flags_skip_cache(flags);

	is_moving = false;
	request.flags |= more_flags;
	if (peek(&debug.on))
		request.size = max_size(size, size_for(size, flags));
	char *block = moves ? heap_alloc_moved(&request) : heap_alloc(&request);

	/* Pages come zeroed whole. */
	if (block != NULL && flags & FLAGS_ZERO && slab_in_pool(block) != NULL)
		memset(block + size, 0, heap_size(block) - size);
	return block;
}

static inline void *
alloc_with(size_t size, int flags, int more_flags)
{
	const bool zeroed = flags & FLAGS_ZERO;
	void *block;

	if (unlikely(flags_skip_cache(flags) ||
		(zeroed && round_up(size, flags_align(flags)) > ZEROED_IN_POOL_BYTES) ||
		!aligned_fast(flags_align(flags), size, &block)))
		return alloc_slow(size, flags, more_flags);
	return zeroed ? memset(block, 0, block_size(block)) : block;
}

static void *
alloc(size_t size, int flags)
{
	arena_note_alloc(flags);
	return alloc_with(size, flags, 0);
}

static inline void
release(void *block, int flags)
{
	if (flags_skip_cache(flags))
		heap_free_direct(block);
	else if (!free_fast(block))
		heap_free(block, SLOT_NONE);
}

static void
dealloc(void *block, int flags)
{
	if (block == NULL)
		return;
	arena_note_free(flags);
	release(block, flags);
}

/* Only blocks of pages can change, to sizes that have no class, and not while observers hold their
 * sizes. */
static bool
resize_pages(char *block, size_t old, size_t size, int flags)
{
	if (old < os_page_size() || size <= conf.zone_max || size > POOL_MAX_BYTES ||
	    peek(&heap_is_diverted))
		return false;
	KEEP_ERRNO;
	const uintptr_t entry = pagemap_get((uintptr_t)block);

	if (page_kind(entry) != PAGE_LARGE || !large_resize(block, entry, size))
		return false;
	if (flags & FLAGS_ZERO && size > old)
		contents_clear((struct range){
		    (uintptr_t)block + old, (uintptr_t)block + round_up(size, os_page_size()) });
	return true;
}

static size_t
resize_in_place(void *block, size_t size, size_t extra, int flags)
{
	const size_t old = heap_size(block);

	if ((uintptr_t)block % flags_align(flags) != 0 ||
	    (!resize_pages(block, old, size + min_size(extra, SIZE_MAX - size), flags) &&
		(size <= old || !resize_pages(block, old, size, flags))))
		return old;
	return heap_size(block);
}

/* Past the last class, sizes go on in the classes' steps, so that repeated growth stays linear. */
static size_t
next_size(size_t old, size_t size, int flags)
{
	const size_t least = size_for(size, flags);

	if (least <= conf.zone_max || least <= CLASS_LINEAR_BYTES)
		return least;
	const size_t stepped = min_size(class_size(class_of_medium(least)), POOL_MAX_BYTES);

	return least <= old ? min_size(stepped, old) : stepped;
}

/* A checked block is exactly as large as was asked, and realloc() knows how to leave it room. */
static void *
resize_observed(void *block, size_t old, size_t size, int flags)
{
	struct block_request request = request_for(size, 0);
	char *resized = heap_resize(block, &request);

	if (resized != NULL && flags & FLAGS_ZERO && heap_size(resized) > old)
		memset(resized + old, 0, heap_size(resized) - old);
	return resized;
}

static NOINLINE void *
resize_slow(void *block, size_t size, int flags)
{
	const size_t old = heap_size(block), wanted = next_size(old, size, flags);
	const bool may_stay = (uintptr_t)block % flags_align(flags) == 0;

	if (wanted == 0)
		return NULL;
	if (peek(&heap_is_diverted) && flags_align(flags) <= MALLOC_ALIGN)
		return resize_observed(block, old, size, flags);
	if (may_stay && (wanted == old || resize_pages(block, old, wanted, flags)))
		return block;
	void *moved =
	    alloc_with(wanted, flags, wanted > old && wanted > conf.zone_max ? M_GROWN : 0);

	if (moved == NULL && wanted > size)
		moved = alloc_with(size, flags, 0);
	if (moved == NULL)
		return may_stay && size <= old ? block : NULL;
	const size_t bytes = min_size(old, heap_size(moved));

	if (bytes >= SPARSE_COPY_BYTES && !peek(&heap_is_diverted))
		large_move(moved, block, bytes);
	else
		memcpy(moved, block, bytes);
	release(block, flags);
	return moved;
}

static void *
resize(void *block, size_t size, int flags)
{
	const size_t old = usable_size_fast(block);
	void *moved;

	if (unlikely(flags != 0 || old == 0 || size - 1 >= CLASS_TABLE_BYTES))
		return resize_slow(block, size, flags);
	if (class_size(class_of(size)) == old)
		return block;
	if (unlikely(!malloc_fast(size, &moved)))
		return resize_slow(block, size, flags);
	memcpy(moved, block, min_size(old, round_up(size, MALLOC_ALIGN)));
	release(block, 0);
	return moved;
}

const struct jemalloc_blocks jemalloc_blocks = { alloc, resize, resize_in_place, dealloc, size_for,
	should_move };
