/*
 * items.c: sampled items of zones. The inline calls that programs were built with have no test for
 * a sample, and an item cannot move. So a zone's calls go out of line while it is watched, and
 * until its last sample is freed.
 */
#include "observe/profile/live.h"
#include "observe/profile/profile.h"
#include "observe/sampler.h"

/* A zone's `profiled` is the sum of these. */
#define WATCHED ((size_t)1)
#define EACH_SAMPLE ((size_t)2)

void
profile_watch_zone(struct uma_zone *zone)
{
	if (peek(&profile.on))
		atomic_fetch_or(&zone->profiled, WATCHED);
	else
		atomic_fetch_and(&zone->profiled, ~WATCHED);
	zone_route(zone);
}

static void
release(struct uma_zone *zone)
{
	if (atomic_fetch_sub(&zone->profiled, EACH_SAMPLE) != EACH_SAMPLE)
		return;
	lock_acquire(&setup_lock, LOCK_SETUP);
	zone_route(zone);
	lock_release(&setup_lock);
}

static NOINLINE void
add(struct uma_zone *zone, const void *item, uint32_t odds, size_t bytes, const void *origin)
{
	if (!(atomic_fetch_add(&zone->profiled, EACH_SAMPLE) & WATCHED) ||
	    !profile_add(item, zone->slot,
		&(struct sample){ sites_find(origin, "zone", zone->name), odds, bytes }))
		release(zone);
}

void *
profile_item_allocated(struct uma_zone *zone, void *item)
{
	const size_t bytes = zone->size * (zone_has(zone, UMA_ZONE_PCPU) ? topology_cpus() : 1);
	const uint32_t odds = item != NULL ? sampler_draw_item(bytes).profile_odds : 0;

	if (unlikely(odds != 0))
		add(zone, item, odds, bytes, __builtin_frame_address(0));
	return item;
}

void
profile_item_freed(struct uma_zone *zone, const void *item)
{
	struct sample sample;

	if (peek(&zone->profiled) >= EACH_SAMPLE && live_take(item, zone->slot, &sample)) {
		profile_count_freed(&sample);
		release(zone);
	}
}

/* Its slot, and with a source of its own its addresses too, may go to another zone. */
void
profile_forget_zone(const struct uma_zone *zone)
{
	if (peek(&zone->profiled) >= EACH_SAMPLE)
		live_drop_owner(zone->slot);
}
