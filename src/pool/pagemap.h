/*
 * pagemap.h: from an address to its owner, without a lock.
 *
 * A page's entry is non-zero only where an item of a slab starts, on the first page of a large
 * block, and on the first and last pages of a free run.
 */
#pragma once

#include "os/os.h"

#define ADDRESS_BITS 48 /* Linux maps higher only on request. */
#define LEAF_SHIFT 30
#define REGION_SHIFT 21
#define REGION_BYTES ((size_t)1 << REGION_SHIFT) /* A huge page, and the unit of mapping. */

/* The low bits of an entry; the others hold a pointer, or a block's size and its kind. */
enum page_kind {
	PAGE_SLAB,   /* struct slab * */
	PAGE_FREE,   /* struct run * */
	PAGE_LARGE,  /* A block from the pool. */
	PAGE_MAPPED, /* A block with a mapping of its own. */
	PAGE_KIND_MASK = 3
};

/* The owner changes under that arena's lock. */
struct region {
	_Atomic uint16_t owner;  /* The arena's index plus one; 0 if the pool has not mapped it. */
	_Atomic bool huge;       /* It asks for a huge page, or may have one. */
	_Atomic uint16_t advice; /* The bits of os/advice.h. */
};

struct leaf {
	struct region regions[1 << (LEAF_SHIFT - REGION_SHIFT)];
	alignas(CACHE_LINE) _Atomic uintptr_t pages[];
};

extern HIDDEN struct leaf *_Atomic pagemap_root[1 << (ADDRESS_BITS - LEAF_SHIFT)];

/* Makes room for the entries of a range. */
bool pagemap_cover(uintptr_t base, size_t bytes);
/* Gives back the memory behind the entries of a range, which are all zero. */
void pagemap_purge(uintptr_t base, size_t bytes);

static inline struct leaf *
pagemap_leaf(uintptr_t address)
{
	if (unlikely(address >> ADDRESS_BITS != 0))
		return NULL;
	/* A new leaf is all zeroes, so there is nothing to acquire. */
	return peek(&pagemap_root[address >> LEAF_SHIFT]);
}

static inline size_t
pagemap_leaf_offset(uintptr_t address)
{
	return address & (((size_t)1 << LEAF_SHIFT) - 1);
}

/* The address must be covered, here and in pagemap_region(). */
static inline _Atomic uintptr_t *
pagemap_entry(uintptr_t address)
{
	struct leaf *leaf = peek(&pagemap_root[address >> LEAF_SHIFT]);

	return &leaf->pages[pagemap_leaf_offset(address) >> os_page_shift];
}

static inline struct region *
pagemap_region(uintptr_t address)
{
	struct leaf *leaf = peek(&pagemap_root[address >> LEAF_SHIFT]);

	return &leaf->regions[pagemap_leaf_offset(address) >> REGION_SHIFT];
}

/* One leaf, in a form that a loop over many addresses keeps in registers. */
struct leaf_view {
	const struct leaf *leaf;
	uintptr_t start;
	size_t span; /* 0 if there is no such leaf. */
	unsigned page_shift;
};

static inline struct leaf_view
pagemap_view(uintptr_t address)
{
	const struct leaf *leaf = pagemap_leaf(address);

	return (struct leaf_view){ leaf, address - pagemap_leaf_offset(address),
		leaf != NULL ? (size_t)1 << LEAF_SHIFT : 0, os_page_shift };
}

/* Relaxed: whoever may ask about an address got it from the thread that set its entry. */
static inline bool
leaf_get(struct leaf_view view, uintptr_t address, uintptr_t *entry)
{
	if (unlikely(address - view.start >= view.span))
		return false;
	*entry = peek(&view.leaf->pages[(address - view.start) >> view.page_shift]);
	return true;
}

static inline uintptr_t
pagemap_get(uintptr_t address)
{
	uintptr_t entry = 0;

	leaf_get(pagemap_view(address), address, &entry);
	return entry;
}

static inline void
pagemap_set(uintptr_t address, uintptr_t entry)
{
	poke(pagemap_entry(address), entry);
}

static inline unsigned
pagemap_owner(uintptr_t address)
{
	return pagemap_leaf(address) != NULL ? peek(&pagemap_region(address)->owner) : 0;
}

static inline enum page_kind
page_kind(uintptr_t entry)
{
	return (enum page_kind)(entry & PAGE_KIND_MASK);
}

static inline uintptr_t
page_value(uintptr_t entry)
{
	return entry & ~(uintptr_t)PAGE_KIND_MASK;
}

static inline size_t
page_block_bytes(uintptr_t entry)
{
	return round_down(entry, 4 * KIB);
}
