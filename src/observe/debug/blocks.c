/*
 * blocks.c: checked blocks of malloc's. They have zones of their own, so that the blocks which a
 * sample leaves out cost no memory.
 */
#include <stdio.h>
#include <string.h>

#include "cache/cache.h"
#include "malloc/block.h"
#include "observe/debug/backtrace.h"
#include "observe/debug/find.h"
#include "observe/debug/leaks.h"
#include "observe/debug/quarantine.h"
#include "process/boot.h"

#define SLACK_MAX_BYTES GIB

static struct uma_zone *_Atomic zones[CLASS_COUNT];

static COLD struct uma_zone *
create_zone(unsigned index)
{
	const size_t size = class_size(index);
	char name[NAME_SIZE];
	const struct zone_args args = { .name = name,
		.size = size,
		.align = min_size(size & -size, os_page_size()),
		.flags = UMA_ZONE_MALLOC | UMA_ZONE_FIRSTTOUCH,
		.policy = &conf.policy,
		.watcher = &block_watcher };

	if (!boot_heap())
		return NULL;
	(void)snprintf(name, sizeof(name), "malloc-%zu-checked", size);
	lock_acquire(&setup_lock, LOCK_SETUP);
	if (peek(&zones[index]) == NULL)
		atomic_store(&zones[index], zone_create(&args));
	lock_release(&setup_lock);
	return peek(&zones[index]);
}

static COLD void
report_if_inside(const char *address)
{
	struct piece piece;

	if (!find_around(address, &piece))
		return;
	if (address == piece.base)
		piece_fault(&piece, "Free of", " to the wrong owner, malloc");
	piece_fault(&piece, "Unaligned free of", " + %td", address - piece.base);
}

/* False for a block that is not checked, and for an address that the plain calls will refuse. */
static inline bool
find(const char *block, struct piece *piece)
{
	const struct slab *slab = slab_in_pool(block);
	const struct keg *keg = slab != NULL ? slab->keg : NULL;

	if (likely(keg != NULL && keg->watcher == &block_watcher)) {
		size_t index = slab_index(&keg->layout, (size_t)(block - slab->base));

		if (likely(index < keg->layout.slab_items))
			return slabs_piece(slab, index, piece);
	} else if (keg != NULL && keg->watcher == NULL) {
		return false;
	} else if (keg == NULL && find_large(block, piece)) {
		return true;
	}
	if ((uintptr_t)block % os_page_size() != 0 ||
	    page_kind(pagemap_get((uintptr_t)block)) < PAGE_LARGE)
		report_if_inside(block);
	return false;
}

static void
check(void *block)
{
	struct piece piece;

	if (find(block, &piece))
		piece_check(&piece);
}

/* A small block keeps its pattern, and is checked when it is next used or its slab goes. */
static void
release(void *block)
{
	const struct slab *slab = slab_in_pool(block);

	if (likely(slab != NULL)) {
		/* It is the next to be used, and has been out of the processor's cache for long. */
		struct piece next;

		if (slabs_piece(slab,
			slab_index(&slab->keg->layout, (size_t)((char *)block - slab->base)),
			&next)) {
			__builtin_prefetch(next.history);
			__builtin_prefetch(next.base);
			__builtin_prefetch(next.base + next.capacity - 1);
		}
		cache_free(slab->keg->primary, block, 0);
		return;
	}
	struct piece piece;

	if (!find_large(block, &piece))
		panic("%p was freed behind the quarantine's back", block);
	piece_expose(&piece);
	if (debug.checker != CHECKER_NONE)
		checker_show(block, piece.capacity);
	piece.history->slack = 0;
	block_free(block);
}

void
debug_release_blocks(void)
{
	quarantine_empty(release);
}

static bool
obtain_large(size_t bytes, size_t align, int flags, struct piece *piece)
{
	void *block =
	    large_alloc(&(struct block_request){ .size = bytes, .align = align, .flags = flags });

	if (block == NULL)
		return false;
	if (!find_new_large(block, piece)) {
		block_free(block);
		return false;
	}
	if (debug.checker != CHECKER_NONE)
		checker_add_roots(block, piece->capacity);
	return true;
}

static inline bool
is_small(size_t bytes, size_t align)
{
	return bytes <= conf.zone_max && align <= os_page_size();
}

/* A slab's first block has no front guard, and in a short run it would be most of those in use. */
static COLD void
put_off_first(struct uma_zone *zone, int flags, struct piece *piece)
{
	void *other = cache_alloc(zone, M_NOWAIT | (flags & M_NOVM));

	if (other == NULL)
		return;
	poke(&piece->history->state, PIECE_FREE);
	void *leaving = quarantine_add(piece->base, piece->capacity);

	if (leaving != NULL)
		release(leaving);
	find(other, piece);
}

static inline bool
obtain(size_t bytes, size_t align, int flags, struct piece *piece)
{
	if (!is_small(bytes, align))
		return obtain_large(bytes, align, flags, piece);
	unsigned index = class_of(bytes);
	struct uma_zone *zone = atomic_load_explicit(&zones[index], memory_order_acquire);

	if (unlikely(zone == NULL) && (zone = create_zone(index)) == NULL)
		return false;
	void *block = cache_alloc(zone, flags & ~M_ZERO);

	if (block == NULL || !find(block, piece))
		return false;
	if (unlikely(!piece->has_front) && piece_state(piece) == PIECE_UNUSED &&
	    zone->keg->layout.slab_items > 1 && debug.checker == CHECKER_NONE)
		put_off_first(zone, flags, piece);
	return true;
}

/* `room` is what it should be able to grow by where it is. */
static void *
alloc_checked(const struct block_request *request, size_t room, uint32_t backtrace)
{
	const size_t size = max_size(request->size, 1),
		     align = max_size(request->align, MALLOC_ALIGN);
	const int flags = request->flags;
	/* The commonest stale write comes straight after the free. */
	void *leaving = quarantine_review(check);
	size_t bytes = round_up(size + REDZONE_BYTES, min_size(align, os_page_size()));
	struct piece piece;

	if (leaving != NULL)
		release(leaving);
	if (size > POOL_MAX_BYTES)
		return NULL;
	if ((room == 0 || !obtain_large(bytes + room, align, M_NOWAIT | M_OPTIONAL, &piece)) &&
	    !obtain(bytes, align, flags, &piece))
		return NULL;
	piece_allocate(&piece, size, request->type, backtrace);
	if (flags & M_ZERO && slab_in_pool(piece.base) != NULL)
		memset(piece.base, 0, size);
	else if (flags & M_ZERO && debug.checker != CHECKER_NONE)
		checker_show(piece.base, size);
	return piece.base;
}

void *
debug_block_alloc(const struct block_request *request)
{
	return alloc_checked(request, 0, backtrace_take(request->caller));
}

static inline void
retire(const struct piece *piece)
{
	piece_bury(piece);
	void *leaving = quarantine_add(piece->base, piece->capacity);

	if (leaving != NULL)
		release(leaving);
}

void
debug_block_free(void *block, const struct block_request *request)
{
	struct piece piece;

	if (!find(block, &piece)) {
		block_free(block);
		return;
	}
	__builtin_prefetch(piece.history);
	__builtin_prefetch(piece.base + piece.capacity - 1);
	piece_free(&piece, request->type, backtrace_take(request->caller));
	retire(&piece);
}

/* A freed block has a size too: those who ask before they free should hear of the second free. */
size_t
debug_block_size(const void *block)
{
	struct piece piece;

	return find(block, &piece) ? piece_size(&piece) : block_size(block);
}

void *
debug_block_resize(void *block, const struct block_request *request)
{
	struct piece piece;

	if (!find(block, &piece))
		return block_resize(block, request);
	const uint32_t backtrace = backtrace_take(request->caller);
	const uint32_t allocated_at = piece.history->allocated_at;
	const size_t old = piece_size(&piece), size = max_size(request->size, 1);

	piece_free(&piece, request->type, backtrace);
	if (size <= piece.capacity - REDZONE_BYTES && size > piece.capacity / 4 &&
	    piece.capacity - size <= 2 * SLACK_MAX_BYTES) {
		piece_resize(&piece, size, backtrace);
		return block;
	}
	/* Pages, unlike classes, are too fine a step to keep repeated growth linear. */
	size_t room = size > old && size > conf.zone_max ? min_size(size / 2, SLACK_MAX_BYTES) : 0;
	void *moved = alloc_checked(request, room, backtrace);

	if (moved == NULL) {
		piece_resize(&piece, old, allocated_at);
		return NULL;
	}
	memcpy(moved, block, min_size(old, size));
	retire(&piece);
	return moved;
}

void
debug_report_type_leaks(unsigned type)
{
	struct leaks leaks = { .owner = type };

	for (unsigned i = 0; i < CLASS_COUNT; i++)
		if (atomic_load(&zones[i]) != NULL)
			leaks_gather(&leaks, peek(&zones[i])->keg);
	leaks_gather_large(&leaks);
	leaks_print(&leaks);
}
