/*
 * idle.c: giving back what nobody is using.
 *
 * Each layer remembers the least it held since the last sweep, and that much was not needed. With a
 * sweep every two seconds, a freed item takes at most two to leave its cache, and one more to leave
 * the pool, or two if its keg keeps empty slabs.
 */
#include "os/slice.h"
#include "pool/ledger.h"
#include "pool/purge.h"
#include "reclaim/reclaim.h"

#define TICKS_PER_KERNEL_TICK (20000 / TICK_MS)

/* Where a tick that outlasted its slice goes on; past every slot, it is at the pool. */
static _Atomic unsigned next_slot;

static bool
follows_timer(const struct uma_zone *zone, enum reach reach)
{
	return zone_is_within(zone, reach) && !zone_has(zone, UMA_ZONE_NOTRIM);
}

static bool
releases_idle(const struct uma_zone *zone)
{
	return follows_timer(zone, REACH_ALL_ZONES) && zone->policy.release_idle;
}

bool
idle_feeds_pool(const struct uma_zone *zone)
{
	return follows_timer(zone, REACH_PLAIN_ZONES) && zone->policy.release_idle &&
	    !keg_keeps_empty_slabs(zone->keg);
}

size_t
idle_free_bytes(const struct uma_zone *zone)
{
	return zone_cached_items(zone) * zone->size +
	    (zone_owns_keg(zone) ? keg_spare_bytes(zone->keg) : 0);
}

/* Returns whether it had anything free. */
static bool
drain_unused(struct uma_zone *zone)
{
	if (idle_free_bytes(zone) == 0)
		return false;
	bucket_drain_surplus(zone, UMA_ANYDOMAIN, SURPLUS_UNUSED);
	if (zone_owns_keg(zone))
		keg_drain(zone->keg, UMA_ANYDOMAIN, KEG_DRAIN_UNUSED);
	return true;
}

/* FreeBSD's timer. Returns whether the zone may have more to give it. */
static bool
kernel_tick(struct uma_zone *zone)
{
	size_t before = zone_cached_items(zone);

	bucket_drain_surplus(
	    zone, UMA_ANYDOMAIN, zone->policy.release_idle ? SURPLUS_NONE : SURPLUS_LONG_TERM);
	if (zone_cached_items(zone) < before && zone->keg != NULL && !zone->policy.release_idle)
		keg_drain(zone->keg, UMA_ANYDOMAIN, KEG_DRAIN_ALL);
	return before != 0;
}

/* Returns whether a later tick could give more back. */
static bool
tick_zone(struct uma_zone *zone)
{
	bool more = zone->policy.release_idle && drain_unused(zone);

	if (peek(&reclaim_counts.ticks) % TICKS_PER_KERNEL_TICK == 0)
		more |= kernel_tick(zone);
	else
		more |= zone_cached_items(zone) != 0;
	if (zone->policy.release_idle && zone_owns_keg(zone))
		more |= keg_hollow(zone->keg, KEG_DRAIN_UNUSED, SIZE_MAX);
	zone_age_buckets(zone);
	return more;
}

static bool
go_on_from(unsigned first_slot, enum reach reach)
{
	bool more = false;

	ZONE_FOREACH (zone) {
		if (zone->slot < first_slot || !follows_timer(zone, reach))
			continue;
		more |= tick_zone(zone);
		if (slice_is_over()) {
			poke(&next_slot, zone->slot);
			slot_drop(zone->slot);
			return true;
		}
	}
	more |= spares_release(SPARE_RESTED);
	more |= purge_unused(first_slot == SLOT_COUNT ? PURGE_ALL : PURGE_UNUSED);
	if (slice_is_over())
		poke(&next_slot, SLOT_COUNT);
	return more;
}

bool
idle_tick(enum reach reach, bool after_sleep)
{
	struct sweep sweep = { .domain = UMA_ANYDOMAIN,
		.filter = releases_idle,
		.plain_only = reach == REACH_PLAIN_ZONES };

	tally(&reclaim_counts.ticks, 1);
	poke(&next_slot, SLOT_NONE);
	/* The pool goes first then, since there may be no other call. */
	if (after_sleep)
		purge_unused(PURGE_ALL);
	caches_purge_idle(&sweep);
	return go_on_from(SLOT_NONE + 1, reach) || sweep.active;
}

bool
idle_tick_is_unfinished(void)
{
	return peek(&next_slot) != SLOT_NONE;
}

void
idle_finish_tick(enum reach reach)
{
	unsigned slot = atomic_exchange(&next_slot, SLOT_NONE);

	if (slot != SLOT_NONE)
		go_on_from(slot, reach);
}

uint64_t
idle_recover_stranded(void)
{
	struct sweep sweep = {
		.filter = idle_feeds_pool, .domain = UMA_ANYDOMAIN, .others_only = true
	};

	caches_weigh(&sweep);
	uint64_t rest_us = LEAST_REST_US + sweep.visited * REST_US_PER_VISIT;

	if (policy_steals(sweep.bytes, sweep.matched, peek(&ledger.resident_bytes))) {
		/* A running thread reopens its busy caches between the two. */
		caches_purge_idle(&sweep);
		caches_purge_idle(&sweep);
	}
	return rest_us;
}

size_t
idle_sweep_before_growth(size_t bytes)
{
	ASSERT(thread_is_paused());
	const size_t heap_bytes = peek(&ledger.resident_bytes);
	const size_t step = max_size(heap_bytes / SWEEP_STEP_HEAP_SHARE, LEAST_SWEEP_STEP_BYTES);
	struct sweep sweep = { .filter = idle_feeds_pool, .domain = UMA_ANYDOMAIN };

	caches_purge_idle(&sweep);
	ZONE_FOREACH (zone) {
		sweep.visited++;
		if (!idle_feeds_pool(zone) || slice_is_over())
			continue;
		drain_unused(zone);
		if (zone_owns_keg(zone) &&
		    keg_loose_bytes(zone->keg) >
			max_size(heap_bytes / LOOSE_HEAP_SHARE, LEAST_LOOSE_BYTES))
			keg_hollow(zone->keg, KEG_DRAIN_UNUSED, max_size(bytes, step));
	}
	return max_size(step, sweep.visited * os_page_size());
}
