/*
 * items.c: checks on the items of zones. A cache zone's items are the caller's own, and have none.
 */
#include "observe/debug/backtrace.h"
#include "observe/debug/find.h"
#include "observe/debug/leaks.h"

[[noreturn]] static COLD void
report_stray(const struct uma_zone *zone, const char *item)
{
	struct piece piece;

	if (!find_around(item, &piece))
		panic("Invalid free of %p to zone %s: it is not an item of that zone",
		    (const void *)item, zone->name);
	if (item == piece.base)
		piece_fault(&piece, "Free of", " to the wrong owner, zone %s", zone->name);
	piece_fault(
	    &piece, "Unaligned free of", " + %td to zone %s", item - piece.base, zone->name);
}

/* False if the item is not checked. */
static bool
find(const struct uma_zone *zone, const char *item, struct piece *piece)
{
	struct keg *keg = zone->keg;

	if (keg == NULL || keg->watcher == NULL)
		return false;
	const struct slab *slab = slab_find(keg, item);
	size_t index =
	    slab != NULL ? slab_index(&keg->layout, (size_t)(item - slab->base)) : SLAB_MAX_ITEMS;

	if (unlikely(index >= keg->layout.slab_items))
		report_stray(zone, item);
	if (!slabs_piece(slab, index, piece))
		return false;
	if (piece->contents < CONTENTS_OBJECT && (zone->zinit != NULL || zone->zfini != NULL))
		piece->contents = CONTENTS_OBJECT;
	return true;
}

void
debug_item_allocated(struct uma_zone *zone, void *item, const void *origin)
{
	struct piece piece;

	if (find(zone, item, &piece))
		piece_allocate(&piece, zone->size, zone->slot, backtrace_take(origin));
}

void
debug_item_freed(struct uma_zone *zone, void *item, const void *origin)
{
	struct piece piece;

	if (find(zone, item, &piece))
		piece_free(&piece, zone->slot, backtrace_take(origin));
}

void
debug_item_destructed(const struct uma_zone *zone, void *item)
{
	struct piece piece;

	if (find(zone, item, &piece))
		piece_bury(&piece);
}

/* The keg may be shared with a zone in which the same memory was junk. */
static void
imported(const struct uma_zone *zone, void *item)
{
	struct piece piece;

	if (!find(zone, item, &piece) || piece.contents != CONTENTS_OBJECT)
		return;
	piece_expose(&piece);
	checker_show(item, zone->size);
}

void
debug_prepare_zone(struct zone_args *args)
{
	static const struct keg_watcher spaced = { REDZONE_BYTES, slabs_adopt, slabs_release,
		slabs_forget, imported, debug_item_destructed };
	static const struct keg_watcher packed = { 0, slabs_adopt, slabs_release, slabs_forget,
		imported, debug_item_destructed };

	if (debug_start() && !(args->flags & ZONE_CACHE))
		args->watcher =
		    args->flags & (UNTOUCHABLE_ZONES | UMA_ZONE_CONTIG) ? &packed : &spaced;
	args->diverted = args->watcher != NULL || conf.fail_one_in != 0;
}

void
debug_report_leaks(const struct uma_zone *zone)
{
	struct leaks leaks = { .owner = zone->slot };

	if (zone->keg != NULL)
		leaks_gather(&leaks, zone->keg);
	leaks_print(&leaks);
}
