/*
 * pagemap.c: the leaves of the page map, which are made on demand and never unmapped.
 */
#include "pool/pagemap.h"

#define LEAF_SPAN ((size_t)1 << LEAF_SHIFT)

SPARSE struct leaf *_Atomic pagemap_root[1 << (ADDRESS_BITS - LEAF_SHIFT)];

bool
pagemap_cover(uintptr_t base, size_t bytes)
{
	size_t leaf_bytes = sizeof(struct leaf) + (LEAF_SPAN >> os_page_shift) * sizeof(uintptr_t);

	if ((base + bytes - 1) >> ADDRESS_BITS != 0)
		return false;
	for (uintptr_t at = round_down(base, LEAF_SPAN); at < base + bytes; at += LEAF_SPAN) {
		struct leaf *none = NULL, *leaf;

		if (pagemap_leaf(at) != NULL)
			continue;
		leaf = os_map_sparse(leaf_bytes, os_page_size());
		if (leaf == NULL)
			return false;
		if (!atomic_compare_exchange_strong(&pagemap_root[at >> LEAF_SHIFT], &none, leaf))
			os_unmap(leaf, leaf_bytes);
	}
	return true;
}

void
pagemap_purge(uintptr_t base, size_t bytes)
{
	for (uintptr_t at = base, stop; at < base + bytes; at = stop) {
		stop = min_size(round_down(at, LEAF_SPAN) + LEAF_SPAN, base + bytes);
		uintptr_t first = round_up((uintptr_t)pagemap_entry(at), os_page_size());
		uintptr_t end =
		    round_down((uintptr_t)(pagemap_entry(stop - 1) + 1), os_page_size());

		if (first < end)
			os_advise((void *)first, end - first, OS_PURGE);
	}
}
