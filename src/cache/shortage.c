/*
 * shortage.c: recalling what other zones have, for an allocation that is about to fail or sleep.
 *
 * The families concerned are marked as recalled, so that they cache nothing more, and then emptied.
 * Once none of their buckets is in transit, every free item that could help is back at its source.
 */
#include "cache/cache.h"
#include "keg/callback.h"

/* Each round follows one more link of a chain through slabs, or of one that was not yet known. */
#define MOST_ROUNDS FAMILIES

static bool
shares_source(const struct uma_zone *zone, const struct uma_zone *other)
{
	if (zone->keg == NULL || other->keg == NULL)
		return zone->import == other->import && zone->arg == other->arg;
	return zone->keg->allocf != NULL && zone->keg->allocf == other->keg->allocf;
}

static family_set
rivals_for_source(const struct uma_zone *zone)
{
	family_set rivals = 0;

	ZONE_FOREACH (other) {
		if (atomic_load(&other->warm) && shares_source(zone, other))
			rivals |= family_bit(zone_family(other));
	}
	return rivals;
}

static void
recall_relatives(struct shortage *shortage)
{
	struct uma_zone *zone = shortage->zone;
	family_set own = family_bit(zone_join_family(zone)), wanted = 0;

	if (shortage->kind == SHORT_OF_SOURCE)
		wanted = shortage->sources = own | family_suppliers(own);
	if (shortage->kind == SHORT_OF_SOURCE && zone_has_source(zone))
		wanted |= rivals_for_source(zone);
	wanted |= family_holders(own | wanted);
	if (shortage->flags & M_NOVM)
		wanted &= own;
	wanted &= ~shortage->recalled;
	family_begin_recall(wanted);
	shortage->recalled |= wanted;
}

static bool
is_among(const struct shortage *shortage, const struct uma_zone *zone, family_set families)
{
	if (!(family_bit(zone_family(zone)) & families))
		return false;
	if (zone == shortage->zone)
		return true;
	/* M_NOVM says that the caller may hold locks which other zones' sources need. */
	if (shortage->flags & M_NOVM && (zone->keg == NULL || zone->keg != shortage->zone->keg))
		return false;
	/* A cold zone may be in the middle of being set up. */
	return (atomic_load(&zone->warm) || (zone->keg != NULL && keg_bytes(zone->keg) != 0)) &&
	    (!zone_is_plain(zone) ? !zone_has(zone, UMA_ZONE_UNMANAGED)
				  : (family_bit(zone_family(zone)) & shortage->recalled) != 0);
}

static void
empty(const struct shortage *shortage, struct uma_zone *zone)
{
	family_set family = family_bit(zone_family(zone));
	struct keg *keg = zone->keg;

	caches_purge(&(struct sweep){ .zone = zone, .domain = UMA_ANYDOMAIN });
	bucket_drain_surplus(zone, UMA_ANYDOMAIN, SURPLUS_ALL);
	if (family & shortage->recalled && !limit_transits_may_wait_for_caller(zone))
		os_wait_for_zero(&zone->limit.transits, TRANSIT_PATIENCE_MS);
	if (zone->smr != NULL) {
		smr_seq_t goal = zone_last_goal(zone);

		if (family & shortage->sources && shortage->flags & M_WAITOK &&
		    goal != SMR_SEQ_INVALID && !epoch_in_section(zone->smr))
			epoch_wait(zone->smr, goal);
		bucket_drain_surplus(zone, UMA_ANYDOMAIN, SURPLUS_ALL);
	}
	/* Slabs are of use to the zones that the allocation draws on, and preallocation is a
	 * promise. */
	if (keg != NULL && (keg->fini != NULL || keg->freef != NULL) &&
	    !(family & shortage->sources) &&
	    (!peek(&keg->preallocated) ||
		(family & shortage->recalled && family_has_suppliers(zone_family(zone)))))
		keg_drain(keg, UMA_ANYDOMAIN, KEG_DRAIN_ALL);
}

bool
shortage_relieve(struct shortage *shortage)
{
	unsigned first_count = callback_count();

	recall_relatives(shortage);
	thread_pause();
	for (unsigned round = 0; round < MOST_ROUNDS; round++) {
		unsigned count = callback_count();
		/* Suspects go on caching, so they would have more in every round. */
		family_set families = shortage->recalled |
		    (round == 0 && !callback_is_running() ? family_suspects() : 0);

		if (families == 0)
			break;
		ZONE_FOREACH (zone) {
			if (is_among(shortage, zone, families))
				empty(shortage, zone);
		}
		if (count == callback_count())
			break;
		recall_relatives(shortage);
	}
	thread_resume();
	return first_count != callback_count();
}
