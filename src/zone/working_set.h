/*
 * working_set.h: FreeBSD's estimate of how many cached items a zone really needs.
 *
 * It watches the level of one bucket cache. `level` is always the count of items after the event.
 * Holds: high >= level >= burst_low >= low.
 */
#pragma once

#include "base/base.h"

/* FreeBSD's names, which statistics use, are in the comments. */
struct working_set {
	_Atomic size_t high;    /* imax: this period's highest. Imports add to it with no lock. */
	size_t low;             /* imin: its lowest. */
	size_t burst_low;       /* bimin: the lowest since the level last set a record. */
	size_t size;            /* wss: the deepest recent dip. */
	size_t surplus;         /* limin: what has long lain below any dip. */
	size_t surplus_periods; /* timin: for how many updates. */
};

static inline void
working_set_note_free(struct working_set *set, size_t level)
{
	if (level <= set->high)
		return;
	set->size = max_size(set->size, set->high - set->burst_low);
	set->high = set->burst_low = level;
}

static inline void
working_set_note_fetch(struct working_set *set, size_t level)
{
	set->burst_low = min_size(set->burst_low, level);
	set->low = min_size(set->low, level);
}

/* Items sent back to slabs undo their import, or each round trip would count as new demand. */
static inline void
working_set_note_spill(struct working_set *set, size_t items, size_t level)
{
	set->high = max_size(excess(set->high, items), level);
}

/* Items that arrive or leave for no reason of demand shift the whole picture. */
void working_set_note_put_back(struct working_set *set, size_t items);
void working_set_note_reclaim(struct working_set *set, size_t items);
/* Ends a period. */
void working_set_update(struct working_set *set, size_t level);
/* What the kernel's timer would give back now. */
size_t working_set_long_term_surplus(const struct working_set *set);
