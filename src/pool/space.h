/*
 * space.h: the pool's address space, and the tag map that lets free() classify it in one load.
 *
 * Nothing is reserved. Mappings are steered by hints into a window, which a flat map of tags
 * covers. Memory that lands outside has no tags, and is found through the page map.
 */
#pragma once

#include "base/lock.h"

#define GRANULE_SHIFT 16
#define GRANULE_BYTES ((size_t)1 << GRANULE_SHIFT)

/* One domain's tags. Another domain's memory reads as untagged. */
struct tag_map {
	const uint16_t *tags;
	uintptr_t first_granule;
	size_t granules;
};

extern HIDDEN struct lock space_lock;
extern HIDDEN _Atomic size_t space_mapped_bytes;

/* Maps whole regions for `owner`, whose lock the caller holds. 0 on failure. */
uintptr_t space_map(size_t bytes, unsigned owner, unsigned domain);
bool space_unmap(uintptr_t base, size_t bytes);

/* Empty until the domain has memory. */
struct tag_map space_tag_map(unsigned domain);
/* Tags whole granules that the caller owns; 0 clears them. */
void space_tag(uintptr_t base, size_t bytes, unsigned domain, uint16_t tag);
