/*
 * space.c: the pool's address space. The lowest gap in the window is filled first, so that the
 * heap stays in few mappings and a block at its end can grow in place.
 */
#include "pool/space.h"

#include "os/clock.h"
#include "os/topology.h"
#include "pool/pagemap.h"

#define WINDOW_BYTES (256 * GIB)
#define WINDOW_GRANULES (WINDOW_BYTES >> GRANULE_SHIFT)
/* The kernel hands out addresses downward. This far below them, they leave the window alone. */
#define WINDOW_DISTANCE (2048 * GIB)
/* Any less is a small program's own, or that of a tool such as Valgrind. */
#define LEAST_DISTANCE (8 * GIB)
#define TAG_STEP_BYTES (64 * KIB) /* For 2 GiB of heap, and whole pages of any size. */
#define STEP_PAST_STRANGER GIB

struct lock space_lock;
_Atomic size_t space_mapped_bytes;

/* Guarded by space_lock. The first three are constant once set. */
static uintptr_t window;
static uintptr_t ceiling; /* No hint reaches above this. */
static uint16_t *_Atomic tags[MAX_DOMAINS];
static _Atomic size_t writable_tag_bytes[MAX_DOMAINS];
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
	/* A simulation must need the same leaves of the page map in every run. */
	size_t align = clock_is_stepped() ? (size_t)1 << LEAF_SHIFT : REGION_BYTES;

	return distance >= max_size(bytes, LEAST_DISTANCE) ? round_down(near - distance, align) : 0;
}

static void
set_owner(uintptr_t base, size_t bytes, unsigned owner)
{
	for (uintptr_t at = base; at < base + bytes; at += REGION_BYTES) {
		poke(&pagemap_region(at)->huge, false);
		poke(&pagemap_region(at)->advice, 0);
		poke(&pagemap_region(at)->owner, (uint16_t)owner);
	}
}

/* A domain's tags become writable only as far as its heap reaches. */
static bool
cover_with_tags(uintptr_t base, size_t bytes, unsigned domain)
{
	uint16_t *map = peek(&tags[domain]);
	size_t reach = min_size(excess(base + bytes, window), WINDOW_BYTES);
	size_t needed = round_up((reach >> GRANULE_SHIFT) * sizeof(*map), TAG_STEP_BYTES);

	if (map == NULL || base >= window + WINDOW_BYTES ||
	    needed <= peek(&writable_tag_bytes[domain]))
		return true;
	if (!os_make_writable(map, needed))
		return false;
	atomic_store(&writable_tag_bytes[domain], needed);
	return true;
}

static uintptr_t
map_locked(size_t bytes, unsigned owner, unsigned domain)
{
	/* A mapping of the kernel's choice. Above it may lie the room kept for the main stack. */
	uintptr_t near = (uintptr_t)peek(&tags[domain]);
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
		window = max_size(excess(base, base == hint ? 0 : WINDOW_BYTES / 2), REGION_BYTES);
		ceiling = min_size(window + WINDOW_BYTES, near);
		search_start = base;
	} else if (hint != 0 && base != hint) {
		search_start = hint + STEP_PAST_STRANGER;
	}
	if (!cover_with_tags(base, bytes, domain)) {
		os_unmap((void *)base, bytes);
		return 0;
	}
	set_owner(base, bytes, owner);
	return base;
}

uintptr_t
space_map(size_t bytes, unsigned owner, unsigned domain)
{
	ASSERT(lock_is_held(LOCK_ARENA) && bytes % REGION_BYTES == 0);
	lock_acquire(&space_lock, LOCK_SPACE);
	if (peek(&tags[domain]) == NULL)
		poke(&tags[domain], os_map_zeroes(WINDOW_GRANULES * sizeof(uint16_t)));
	uintptr_t base = map_locked(bytes, owner, domain);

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
	LOCK_SCOPE(&space_lock, LOCK_SPACE);
	bool unmapped = os_unmap((void *)base, bytes);

	if (unmapped) {
		set_owner(base, bytes, 0);
		tally(&space_mapped_bytes, -bytes);
		if (base >= window)
			search_start = min_size(search_start, base);
	}
	return unmapped;
}

struct tag_map
space_tag_map(unsigned domain)
{
	struct tag_map map = {};

	LOCK_SCOPE(&space_lock, LOCK_SPACE);
	if (window != 0 && peek(&tags[domain]) != NULL)
		map = (struct tag_map){ peek(&tags[domain]), window >> GRANULE_SHIFT,
			WINDOW_GRANULES };
	return map;
}

void
space_tag(uintptr_t base, size_t bytes, unsigned domain, uint16_t tag)
{
	ASSERT((base | bytes) % GRANULE_BYTES == 0);
	uint16_t *map = peek(&tags[domain]);
	/* Memory that was mapped before there was room for the tags may lie beyond them. */
	size_t granules = atomic_load(&writable_tag_bytes[domain]) / sizeof(*map);

	for (uintptr_t at = base; map != NULL && at < base + bytes; at += GRANULE_BYTES)
		if ((at - window) >> GRANULE_SHIFT < granules)
			__atomic_store_n(
			    &map[(at - window) >> GRANULE_SHIFT], tag, __ATOMIC_RELAXED);
}
