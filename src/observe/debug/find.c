/*
 * find.c: a large block's history is found by its first page, in a table shaped like the page map.
 */
#include "observe/debug/find.h"

#include "observe/debug/quarantine.h"
#include "observe/debug/slabs.h"

/* How far back from an address the start of its piece is sought. */
#define SEARCH_BYTES GIB

/* An array of leaves, each an array of histories. All are made on demand. */
static void *_Atomic large_root;

static void *
make_once(void *_Atomic *place, size_t bytes)
{
	void *none = NULL,
	     *made = peek(place) == NULL ? os_map_sparse(bytes, os_page_size()) : NULL;

	if (made != NULL && !atomic_compare_exchange_strong(place, &none, made))
		os_unmap(made, bytes);
	return peek(place);
}

/* NULL if no large block was ever checked near there. */
static struct history *
large_history(const void *block)
{
	uintptr_t address = (uintptr_t)block;
	void *_Atomic *root = peek(&large_root);
	struct history *leaf =
	    root != NULL && address % os_page_size() == 0 && address >> ADDRESS_BITS == 0
	    ? peek(&root[address >> LEAF_SHIFT])
	    : NULL;

	return leaf != NULL ? &leaf[pagemap_leaf_offset(address) >> os_page_shift] : NULL;
}

static struct history *
make_large_history(const void *block)
{
	const size_t bytes = (sizeof(struct history) << LEAF_SHIFT) >> os_page_shift;
	void *_Atomic *root = make_once(&large_root, sizeof(pagemap_root));

	if (root != NULL)
		make_once(&root[(uintptr_t)block >> LEAF_SHIFT], bytes);
	return large_history(block);
}

static struct piece
large_piece(const void *block, struct history *history)
{
	uintptr_t entry = pagemap_get((uintptr_t)block);
	size_t capacity = page_kind(entry) >= PAGE_LARGE ? page_block_bytes(entry) : 0;

	return (struct piece){ .base = (char *)block,
		.capacity = capacity,
		.history = history,
		.contents = capacity > QUARANTINE_RESIDENT_MAX ? CONTENTS_PAGES : CONTENTS_JUNK,
		.is_spaced = true };
}

bool
find_new_large(const void *block, struct piece *piece)
{
	*piece = large_piece(block, make_large_history(block));
	return piece->history != NULL;
}

/* A history outlasts its block, with no slack. It counts unless an unchecked one may have come. */
bool
find_large(const void *block, struct piece *piece)
{
	struct history *history = large_history(block);

	if (history == NULL)
		return false;
	*piece = large_piece(block, history);
	return history->slack != 0 ||
	    (piece_state(piece) != PIECE_UNUSED && piece->capacity == 0 && debug.sample == 1);
}

void
find_each_large(piece_visitor *visit, void *arg)
{
	void *_Atomic *root = peek(&large_root);
	struct piece piece;

	for (uintptr_t leaf = 0; root != NULL && leaf < COUNT_OF(pagemap_root); leaf++) {
		const uintptr_t end = peek(&root[leaf]) != NULL ? (leaf + 1) << LEAF_SHIFT : 0;

		for (uintptr_t page = leaf << LEAF_SHIFT; page < end; page += os_page_size())
			if (large_history((void *)page)->slack != 0 &&
			    find_large((void *)page, &piece))
				visit(&piece, arg);
	}
}

bool
find_around(const char *address, struct piece *piece)
{
	uintptr_t page = round_down((uintptr_t)address, os_page_size());

	while (pagemap_get(page) == 0 && (uintptr_t)address - page < SEARCH_BYTES)
		page -= os_page_size();
	const struct slab *slab = slab_in_pool((void *)page);

	if (slab == NULL)
		return find_large((void *)page, piece) && address < piece->base + piece->capacity;
	if (slab->keg == NULL || slab->keg->watcher == NULL)
		return false;
	size_t index = (size_t)(address - slab->base) / slab->keg->layout.stride;

	return index < slab->keg->layout.slab_items && slabs_piece(slab, index, piece) &&
	    piece_state(piece) != PIECE_UNUSED;
}
