/*
 * leaks.c: gathers live pieces by the backtrace of their allocation.
 */
#include "observe/debug/leaks.h"

#include <stdio.h>

#include "observe/debug/find.h"

static void
gather(const struct piece *piece, void *arg)
{
	struct leaks *leaks = arg;
	struct leak_site *site = leaks->sites, *end = site + leaks->site_count;

	if (piece_state(piece) != PIECE_LIVE || piece->history->owner != leaks->owner)
		return;
	leaks->pieces++;
	while (site < end && site->history.allocated_at != piece->history->allocated_at)
		site++;
	if (site < end) {
		site->pieces++;
	} else if (leaks->site_count < COUNT_OF(leaks->sites)) {
		*site = (struct leak_site){ *piece, *piece->history, 1 };
		site->first.history = &site->history;
		leaks->site_count++;
	}
	piece->history->owner = OWNER_DESTROYED;
}

void
leaks_gather(struct leaks *leaks, struct keg *keg)
{
	slabs_visit(keg, gather, leaks);
}

void
leaks_gather_large(struct leaks *leaks)
{
	find_each_large(gather, leaks);
}

void
leaks_print(const struct leaks *leaks)
{
	size_t unlisted = leaks->pieces;

	for (const struct leak_site *site = leaks->sites; site < leaks->sites + leaks->site_count;
	    site++) {
		char others[64] = "";

		if (site->pieces > 1)
			(void)snprintf(others, sizeof(others), " and %zu more", site->pieces - 1);
		piece_print(&site->first, "Leak of", others);
		unlisted -= site->pieces;
	}
	if (unlisted != 0)
		report("uma: Leak of %zu more from other places", unlisted);
}
