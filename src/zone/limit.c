/*
 * limit.c: charges, wake-ups and notifications of a zone's limit.
 */
#include "zone/limit.h"

#include "conf/conf.h"
#include "keg/callback.h"

#define WARNING_INTERVAL_MS 300000

bool
limit_transits_may_wait_for_caller(const struct uma_zone *zone)
{
	family_set caller = family_bit(callback_family());

	return caller != 0 && family_bit(zone_family(zone)) & (caller | family_holders(caller));
}

static size_t
room(const struct zone_limit *limit, size_t charged)
{
	size_t most = atomic_load(&limit->max_items);

	return most != 0 ? excess(most, charged) : SIZE_MAX;
}

size_t
limit_charge(struct uma_zone *zone, size_t items)
{
	if (likely(!zone_has(zone, ZONE_LIMIT)))
		return items;
	size_t charged = atomic_load(&zone->limit.charged), granted;

	do
		granted = min_size(items, room(&zone->limit, charged));
	while (granted != 0 &&
	    !atomic_compare_exchange_weak(&zone->limit.charged, &charged, charged + granted));
	return granted;
}

void
limit_wake(struct uma_zone *zone, size_t sleepers)
{
	if (atomic_load(&zone->limit.sleepers) == 0)
		return;
	atomic_fetch_add(&zone->limit.wakeups, 1);
	os_wake(&zone->limit.wakeups, sleepers);
}

void
limit_refund(struct uma_zone *zone, size_t items)
{
	ASSERT(!zone_has(zone, ZONE_LIMIT) || zone->keg == NULL ||
	    items <= peek(&zone->limit.charged));
	if (likely(!zone_has(zone, ZONE_LIMIT)) || items == 0)
		return;
	atomic_fetch_sub(&zone->limit.charged, items);
	limit_wake(zone, items);
}

void
limit_set(struct uma_zone *zone, size_t max_items)
{
	family_note_limit(zone_join_family(zone));
	atomic_store(&zone->limit.max_items, max_items);
	atomic_fetch_or(&zone->flags, ZONE_LIMIT);
	limit_wake(zone, SIZE_MAX);
}

uint32_t
limit_tighten(struct uma_zone *zone)
{
	uint32_t state = atomic_load(&zone->limit.state);

	while (state % LIMIT_STATES == LIMIT_LOOSE) {
		if (atomic_compare_exchange_weak(
			&zone->limit.state, &state, state + LIMIT_RECALLING)) {
			poke(&zone->limit.admitted, 0);
			zone_shrink_buckets(zone, SHRINK_BY_HALF);
			return state + LIMIT_RECALLING;
		}
	}
	return state;
}

void
limit_note_recalled(struct uma_zone *zone, uint32_t state)
{
	atomic_compare_exchange_strong(
	    &zone->limit.state, &state, state - LIMIT_RECALLING + LIMIT_RECALLED);
}

void
limit_note_admission(struct uma_zone *zone)
{
	struct zone_limit *limit = &zone->limit;
	uint32_t state = atomic_load(&limit->state);

	if (state % LIMIT_STATES != LIMIT_RECALLED ||
	    tally(&limit->admitted, 1) < ADMISSIONS_PER_RECALL ||
	    atomic_load(&limit->sleepers) != 0 ||
	    room(limit, atomic_load(&limit->charged)) <=
		peek(&limit->max_items) / ROOM_SHARE_TO_LOOSEN)
		return;
	/* A sleeper that came meanwhile must recall again, since frees will now be cached. */
	if (atomic_compare_exchange_strong(
		&limit->state, &state, state - LIMIT_RECALLED + LIMIT_STATES))
		limit_wake(zone, SIZE_MAX);
}

void
limit_run_maxaction(struct uma_zone *zone)
{
	struct zone_limit *limit = &zone->limit;

	if (atomic_load(&limit->pending_hits) == 0 || atomic_exchange(&limit->in_maxaction, true))
		return;
	uint32_t hits = atomic_exchange(&limit->pending_hits, 0);

	if (hits != 0) {
		const struct callback_frame frame = callback_begin(NO_FAMILY);

		limit->maxaction(zone, (int)min_size(hits, INT32_MAX));
		callback_end(&frame, 0);
	}
	atomic_store(&limit->in_maxaction, false);
}

void
limit_announce(struct uma_zone *zone)
{
	struct zone_limit *limit = &zone->limit;

	if (limit->warning != NULL && conf.zone_warnings &&
	    clock_take_turn(&limit->next_warning_ms, WARNING_INTERVAL_MS))
		report("[zone: %s] %s", zone->name, limit->warning);
	if (limit->maxaction == NULL)
		return;
	atomic_fetch_add(&limit->pending_hits, 1);
	if (!upcalls.take_maxactions())
		limit_run_maxaction(zone);
}

/* What lost threads had in transit stays charged, like the items that they held. */
void
limit_after_fork(struct uma_zone *zone)
{
	if (zone_family(zone) == NO_FAMILY)
		return;
	if (zone->keg != NULL)
		poke(&zone->keg->slabs_in_transit, 0);
	poke(&zone->limit.transits, 0);
	poke(&zone->limit.sleepers, 0);
	poke(&zone->limit.in_maxaction, false);
}
