/*
 * admit.c: one item's way past a zone's limit. zone/limit.h has the argument.
 */
#include "cache/cache.h"

/* A thread in transit may be in a callback that waits for a lock which the caller holds. */
#define NOWAIT_PATIENCE_MS 1000

void
cache_recall(struct uma_zone *zone)
{
	uint32_t state = limit_tighten(zone);
	struct sweep sweep = { .zone = zone, .domain = UMA_ANYDOMAIN };

	if (state % LIMIT_STATES == LIMIT_RECALLED)
		return;
	caches_purge(&sweep);
	bucket_drain_surplus(zone, UMA_ANYDOMAIN, SURPLUS_ALL);
	limit_note_recalled(zone, state);
}

/* Returns whether any item came back. */
static bool
reclaim_retired(struct uma_zone *zone, int flags)
{
	smr_seq_t goal = zone->smr != NULL ? zone_last_goal(zone) : SMR_SEQ_INVALID;

	if (goal == SMR_SEQ_INVALID)
		return false;
	if (flags & M_WAITOK)
		epoch_wait(zone->smr, goal);
	limit_begin_transit(zone);
	bool found = bucket_drain_expired(zone);

	limit_end_transit(zone);
	return found || flags & M_WAITOK;
}

/* Charges an item, or returns false because the limit's worth is in callers' hands. */
static bool
charge_exactly(struct uma_zone *zone, int flags)
{
	struct patience patience = { .limit_ms = NOWAIT_PATIENCE_MS };

	for (;;) {
		cache_recall(zone);
		uint32_t state = atomic_load(&zone->limit.state);
		bool settled = atomic_load(&zone->limit.transits) == 0;

		if (limit_charge(zone, 1) != 0)
			return true;
		if (reclaim_retired(zone, flags) || state % LIMIT_STATES != LIMIT_RECALLED ||
		    state != atomic_load(&zone->limit.state))
			continue;
		if (settled && (zone->smr == NULL || atomic_load(&zone->limit.transits) == 0))
			return limit_charge(zone, 1) != 0;
		if (!os_wait_longer(&patience))
			return false;
	}
}

static void
sleep_until_charged(struct uma_zone *zone, int flags)
{
	struct zone_limit *limit = &zone->limit;

	tally(&limit->sleeps, 1);
	atomic_fetch_add(&limit->sleepers, 1);
	for (;;) {
		uint32_t wakeups = atomic_load(&limit->wakeups);

		if (charge_exactly(zone, flags))
			break;
		os_wait(&limit->wakeups, wakeups, OS_FOREVER);
	}
	atomic_fetch_sub(&limit->sleepers, 1);
}

bool
cache_admit(struct uma_zone *zone, int flags)
{
	if (limit_charge(zone, 1) != 0) {
		limit_note_admission(zone);
		return true;
	}
	/* Two threads in transit could wait for each other. The fill that this serves may fail. */
	if (limit_thread_transits != 0 && !(flags & M_WAITOK))
		return false;
	if (charge_exactly(zone, flags))
		return true;
	limit_announce(zone);
	if (!(flags & M_WAITOK))
		return false;
	sleep_until_charged(zone, flags);
	return true;
}
