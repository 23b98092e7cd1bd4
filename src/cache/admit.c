/*
 * admit.c: one item's way past a zone's limit. zone/limit.h has the argument.
 */
#include "cache/cache.h"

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
	smr_seq_t goal = zone_last_goal(zone);

	if (goal == SMR_SEQ_INVALID)
		return false;
	if (flags & M_WAITOK)
		epoch_wait(zone->smr, goal);
	TRANSIT_SCOPE(zone);
	return bucket_drain_expired(zone) || flags & M_WAITOK;
}

/* Charges an item, or returns false because the limit's worth is in callers' hands. */
static bool
charge_exactly(struct uma_zone *zone, int flags)
{
	struct patience patience = { .limit_ms = TRANSIT_PATIENCE_MS };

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
		if (limit_transits_may_wait_for_caller(zone) || !os_wait_longer(&patience))
			return false;
	}
}

/* The same, counting what dependent zones cache as free. */
static bool
charge_with_relief(struct shortage *shortage)
{
	if (charge_exactly(shortage->zone, shortage->flags))
		return true;
	shortage_relieve(shortage);
	return charge_exactly(shortage->zone, shortage->flags);
}

static void
sleep_until_charged(struct shortage *shortage)
{
	struct zone_limit *limit = &shortage->zone->limit;

	tally(&limit->sleeps, 1);
	atomic_fetch_add(&limit->sleepers, 1);
	for (uint64_t nap_us = FIRST_NAP_US;; nap_us = min_size(2 * nap_us, LONGEST_NAP_US)) {
		uint32_t wakeups = atomic_load(&limit->wakeups);

		if (charge_with_relief(shortage))
			break;
		os_wait(&limit->wakeups, wakeups,
		    (shortage->recalled | family_suspects()) != 0 ? nap_us : OS_FOREVER);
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
	struct shortage shortage = { .zone = zone, .kind = SHORT_OF_ROOM, .flags = flags };
	/* A sleeper always recalls, or an idle thread could keep it asleep for ever. */
	bool charged =
	    (zone->policy.recall_at_limit || flags & M_WAITOK) && charge_with_relief(&shortage);

	if (!charged)
		limit_announce(zone);
	if (!charged && flags & M_WAITOK)
		sleep_until_charged(&shortage);
	family_end_recall(shortage.recalled);
	return charged || flags & M_WAITOK;
}
