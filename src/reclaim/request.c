/*
 * request.c: TRIM, DRAIN and DRAIN_CPU.
 */
#include "pool/purge.h"
#include "reclaim/reclaim.h"

struct reclaim_counts reclaim_counts;

bool
zone_is_within(const struct uma_zone *zone, enum reach reach)
{
	/* A cold zone may be in the middle of being set up. */
	if (zone_has(zone, UMA_ZONE_UNMANAGED) ||
	    (!atomic_load(&zone->warm) && (zone->keg == NULL || keg_bytes(zone->keg) == 0)))
		return false;
	return (reach == REACH_ALL_ZONES && !this_thread.has_own_descriptors) ||
	    zone_is_plain(zone);
}

static bool
is_managed(const struct uma_zone *zone)
{
	return zone_is_within(zone, REACH_ALL_ZONES);
}

static void
drain_buckets(struct uma_zone *zone, int request, int domain)
{
	if (request == UMA_RECLAIM_DRAIN_CPU)
		zone_shrink_buckets(zone, SHRINK_BY_HALF);
	zone_shrink_buckets(zone, SHRINK_BY_ONE);
	bucket_drain_surplus(
	    zone, domain, request == UMA_RECLAIM_TRIM ? SURPLUS_OVER_WORKING_SET : SURPLUS_ALL);
	if (zone->keg != NULL)
		keg_drain(zone->keg, domain, KEG_DRAIN_ALL);
}

static void
reclaim_zone(struct uma_zone *zone, int request, int domain)
{
	if (request == UMA_RECLAIM_DRAIN_CPU)
		caches_purge(&(struct sweep){ .zone = zone, .domain = domain });
	drain_buckets(zone, request, domain);
	if (zone->keg != NULL)
		keg_hollow(zone->keg, KEG_DRAIN_ALL, SIZE_MAX);
	purge_dirty(SIZE_MAX);
}

static bool
is_asked(const struct uma_zone *zone, int request, enum reach reach)
{
	return zone_is_within(zone, reach) &&
	    !(request == UMA_RECLAIM_TRIM && zone_has(zone, UMA_ZONE_NOTRIM));
}

void
reclaim_all(int request, int domain, enum reach reach)
{
	ASSERT(thread_is_paused());

	if (request == UMA_RECLAIM_DRAIN_CPU) {
		reclaim_end_quarantine();
		tally(&reclaim_counts.cpu_purges, 1);
		caches_purge(&(struct sweep){ .filter = is_managed,
		    .plain_only = reach == REACH_PLAIN_ZONES,
		    .domain = domain });
	}
	spares_release(SPARE_ANY);
	ZONE_FOREACH (zone) {
		if (is_asked(zone, request, reach))
			drain_buckets(zone, request, domain);
	}
	/* Later zones have freed buckets, and their zfini items, into the kegs of earlier ones. */
	ZONE_FOREACH (zone) {
		if (is_asked(zone, request, reach) && zone->keg != NULL) {
			keg_drain(zone->keg, domain, KEG_DRAIN_ALL);
			keg_hollow(zone->keg, KEG_DRAIN_ALL, SIZE_MAX);
		}
	}
	purge_dirty(SIZE_MAX);
}

void
reclaim_on_request(struct uma_zone *zone, int request, int domain)
{
	helper_stand_aside();
	if (zone != NULL)
		reclaim_zone(zone, request, domain);
	else
		reclaim_all(request, domain, REACH_ALL_ZONES);
	helper_carry_on();
	this_thread.freed_bytes = 0;
}
