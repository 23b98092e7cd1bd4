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
#ifndef UMA_ZONE_LIMIT_H
#define UMA_ZONE_LIMIT_H

#include "zone/zone.h"

extern HIDDEN THREAD_LOCAL unsigned limit_thread_transits;

static inline bool
limit_is_tight(const struct uma_zone *zone)
{
	return zone_has(zone, ZONE_LIMIT) &&
	    atomic_load(&zone->limit.state) % LIMIT_STATES != LIMIT_LOOSE;
}

/* These bracket any work that has a limited zone's free items outside its caches. */
static inline void
limit_begin_transit(struct uma_zone *zone)
{
	if (unlikely(zone_has(zone, ZONE_LIMIT))) {
		atomic_fetch_add(&zone->limit.transits, 1);
		limit_thread_transits++;
	}
}

static inline void
limit_end_transit(struct uma_zone *zone)
{
	if (unlikely(zone_has(zone, ZONE_LIMIT))) {
		atomic_fetch_sub(&zone->limit.transits, 1);
		limit_thread_transits--;
	}
}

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

#endif
