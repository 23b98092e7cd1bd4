/*
 * limit.h: the count behind uma_zone_set_max(), and its sleepers.
 *
 * Every item that has left the keg is charged, cached or not. When a charge is refused the zone
 * becomes tight: its cached items are recalled, its caches stay closed, and items come and go
 * singly. Once the recall is over and no thread is in transit with a bucket, the charge equals the
 * items in callers' hands, and only then may an allocation fail or sleep.
 *
 * All accesses are sequentially consistent: each side of every handshake stores and then loads.
 */
#pragma once

#include "zone/zone.h"

/* Whether its own limit or a supplier's could make an allocation sleep. */
static inline bool
limit_applies(const struct uma_zone *zone)
{
	return zone_has(zone, ZONE_LIMIT) ||
	    (zone_family(zone) != NO_FAMILY && family_draws_on_limit(zone_family(zone)));
}

/* Whether it may cache nothing: it has met its limit, or an allocation is short of its items. */
static inline bool
limit_is_tight(const struct uma_zone *zone)
{
	return family_is_recalled(zone_family(zone)) ||
	    (zone_has(zone, ZONE_LIMIT) &&
		atomic_load(&zone->limit.state) % LIMIT_STATES != LIMIT_LOOSE);
}

static inline void
limit_end_transit(struct uma_zone *const *counted)
{
	if (unlikely(*counted != NULL))
		count_down(&(*counted)->limit.transits);
}

/*
 * The rest of the enclosing block has a zone's free items outside its caches. That is counted only
 * in a zone with a family, as every limited one has.
 */
#define TRANSIT_SCOPE(zone)                                                                   \
	[[gnu::cleanup(limit_end_transit), maybe_unused]] struct uma_zone *const in_transit = \
	    likely(zone_family(zone) == NO_FAMILY)                                            \
	    ? NULL                                                                            \
	    : (atomic_fetch_add(&(zone)->limit.transits, 1), zone)

/* For assertions. It cannot tell once a callback has run, since that may have forked. */
static inline bool
limit_is_in_transit(const struct uma_zone *zone)
{
	return !zone_has(zone, ZONE_LIMIT) || peek(&zone->limit.transits) != 0 ||
	    this_thread.callbacks_ended != 0;
}

/* Whether the caller is in a callback to which the zone's own may have led. */
bool limit_transits_may_wait_for_caller(const struct uma_zone *zone);

/* Returns how many of `items` were granted. */
size_t limit_charge(struct uma_zone *zone, size_t items);
void limit_refund(struct uma_zone *zone, size_t items);
void limit_wake(struct uma_zone *zone, size_t sleepers);
void limit_set(struct uma_zone *zone, size_t max_items);

/* Makes the zone tight. Returns its state, which is LIMIT_RECALLED if no recall is needed. */
uint32_t limit_tighten(struct uma_zone *zone);
void limit_note_recalled(struct uma_zone *zone, uint32_t state);
/* Called for each single item. Lets the zone cache again once there is lasting room. */
void limit_note_admission(struct uma_zone *zone);

/* The warning and the maxaction. */
void limit_announce(struct uma_zone *zone);
void limit_run_maxaction(struct uma_zone *zone);
void limit_after_fork(struct uma_zone *zone);
