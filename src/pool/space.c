/*
 * space.c: the pool's address space. The lowest gap in the window is filled first, so that the
 * heap stays in few mappings and a block at its end can grow in place.
 */
#include "pool/space.h"

#include "os/topology.h"
#include "pool/pagemap.h"

#define WINDOW_BYTES (256 * GIB)
#define WINDOW_GRANULES (WINDOW_BYTES >> GRANULE_SHIFT)
/* The kernel hands out addresses downward. This far below them, they leave the window alone. */
#define WINDOW_DISTANCE (2048 * GIB)
/* Any less is a small program's own, or that of a tool such as Valgrind. */
#define LEAST_DISTANCE (8 * GIB)
/* Keeps the first blocks' tags out of the cache set that every page-aligned block starts in. */
#define WINDOW_LEAD (16 * MIB)
#define STEP_PAST_STRANGER GIB

struct lock space_lock;
_Atomic size_t space_mapped_bytes;

/* Guarded by space_lock. The first three are constant once set. */
static uintptr_t window;
static uintptr_t ceiling; /* No hint reaches above this. */
static uint16_t *_Atomic tags[MAX_DOMAINS];
static uintptr_t search_start; /* The window has no usable gap below this. */

static uintptr_t
lowest_gap(size_t bytes)
{
	while (pagemap_owner(search_start) != 0)
		search_start += REGION_BYTES;
	uintptr_t gap = search_start;

	for (uintptr_t at = gap; at < gap + bytes && at < ceiling; at += REGION_BYTES)
		if (pagemap_owner(at) != 0)
			gap = at + REGION_BYTES;
	return gap + bytes <= ceiling ? gap : 0;
}

/* As random as `near`. With 39 or 42 address bits there is less than WINDOW_DISTANCE below it. */
static uintptr_t
first_hint(size_t bytes, uintptr_t near)
{
	size_t distance = min_size(WINDOW_DISTANCE, near - near / 4);

	return distance >= max_size(bytes, LEAST_DISTANCE)
	    ? round_down(near - distance, REGION_BYTES)
	    : 0;
}

static void
set_owner(uintptr_t base, size_t bytes, unsigned owner)
{
	for (uintptr_t at = base; at < base + bytes; at += REGION_BYTES) {
		pagemap_region(at)->huge = false;
		poke(&pagemap_region(at)->owner, (uint16_t)owner);
	}
}

/* `near` is a mapping of the kernel's choice. Above it may lie the room kept for the main stack. */
static uintptr_t
map_locked(size_t bytes, unsigned owner, uintptr_t near)
{
	uintptr_t hint = window != 0 ? lowest_gap(bytes) : first_hint(bytes, near);
	uintptr_t base = (uintptr_t)os_map(hint, bytes, REGION_BYTES);

	if (base == 0)
		return 0;
	if (!pagemap_cover(base, bytes)) {
		os_unmap((void *)base, bytes);
		return 0;
	}
	if (window == 0) {
		/* Where hints are ignored, later mappings may fall on either side of this one. */
		window = max_size(
		    excess(base, base == hint ? WINDOW_LEAD : WINDOW_BYTES / 2), REGION_BYTES);
		ceiling = min_size(window + WINDOW_BYTES, near);
		search_start = base;
	} else if (hint != 0 && base != hint) {
		search_start = hint + STEP_PAST_STRANGER;
	}
	set_owner(base, bytes, owner);
	return base;
}

uintptr_t
space_map(size_t bytes, unsigned owner, unsigned domain)
{
	lock_acquire(&space_lock, LOCK_SPACE);
	if (peek(&tags[domain]) == NULL)
		poke(&tags[domain],
		    os_map_sparse(WINDOW_GRANULES * sizeof(uint16_t), os_page_size()));
	uintptr_t base = map_locked(bytes, owner, (uintptr_t)peek(&tags[domain]));

	lock_release(&space_lock);
	if (base == 0)
		return 0;
	tally(&space_mapped_bytes, bytes);
	/* Where huge pages are the system's default, one touched byte would cost a region. */
	os_advise((void *)base, bytes, OS_NO_HUGE);
	topology_place((void *)base, bytes, domain);
	return base;
}

bool
space_unmap(uintptr_t base, size_t bytes)
{
	pagemap_purge(base, bytes);
	lock_acquire(&space_lock, LOCK_SPACE);
	bool unmapped = os_unmap((void *)base, bytes);

	if (unmapped) {
		set_owner(base, bytes, 0);
		tally(&space_mapped_bytes, -bytes);
		if (base >= window)
			search_start = min_size(search_start, base);
	}
	lock_release(&space_lock);
	return unmapped;
}

struct tag_map
space_tag_map(unsigned domain)
{
	struct tag_map map = { 0 };

	lock_acquire(&space_lock, LOCK_SPACE);
	if (window != 0 && peek(&tags[domain]) != NULL)
		map = (struct tag_map){ peek(&tags[domain]), window >> GRANULE_SHIFT,
			WINDOW_GRANULES };
	lock_release(&space_lock);
	return map;
}

void
space_tag(uintptr_t base, size_t bytes, unsigned domain, uint16_t tag)
{
	uint16_t *map = peek(&tags[domain]);

	for (uintptr_t at = base; map != NULL && at < base + bytes; at += GRANULE_BYTES)
		if (at - window < WINDOW_BYTES)
			map[(at - window) >> GRANULE_SHIFT] = tag;
}
