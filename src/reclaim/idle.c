/*
 * idle.c: giving back what nobody is using.
 *
 * Each layer remembers the least it held since the last sweep, and that much was not needed. With a
 * sweep every two seconds, a freed item takes at most two to leave its cache, and one more to leave
 * the pool, or two if its keg keeps empty slabs.
 */
#include "os/conf.h"
#include "pool/ledger.h"
#include "pool/meta.h"
#include "pool/purge.h"
#include "reclaim/reclaim.h"

#define TICKS_PER_KERNEL_TICK (20000 / TICK_MS)
/* A sweep costs far less than the faults for this much growth, or for a page per cache visited. */
#define LEAST_SWEEP_STEP_BYTES MIB
#define SWEEP_STEP_HEAP_SHARE 128
/* Growth is paid for with free pages that fit no request, beyond this share of the heap. */
#define FRAGMENT_HEAP_SHARE 32
/* Those less than a region split huge pages, and soon fault again. Chosen on the io rows. */
#define CRUMB_HEAP_SHARE 4
#define LEAST_FRAGMENT_BYTES (4 * MIB)
/* And so may other threads' cached items, until they have proved idle. */
#define STRANDED_HEAP_SHARE 16
#define LEAST_STRANDED_BYTES (8 * MIB)
/* Robbing and refilling a cache costs what faulting in this much does. Chosen on threads/256. */
#define WORTHWHILE_CACHE_BYTES (8 * KIB)
/* Keeps the cost of taking them, and of their owners' refills, to a few percent. */
#define REST_US_PER_VISIT 4
#define LEAST_REST_US 100
/* Of keep_free: the least allowance, and what an enforcement leaves unused. */
#define LEAST_ALLOWANCE_SHARE 32
#define SLACK_SHARE 8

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

static bool
plainly_releases_idle(const struct uma_zone *zone)
{
	return follows_timer(zone, REACH_PLAIN_ZONES) && zone->policy.release_idle;
}

/* Whether draining it gives pages to the pool at once. */
static bool
feeds_pool(const struct uma_zone *zone)
{
	return plainly_releases_idle(zone) && !keg_keeps_empty_slabs(zone->keg);
}

static size_t
free_bytes_in(const struct uma_zone *zone)
{
	return zone_cached_items(zone) * zone->size +
	    (zone_owns_keg(zone) ? keg_spare_bytes(zone->keg) : 0);
}

static struct sweep
sweep_unused(zone_filter *filter)
{
	struct sweep sweep = { .filter = filter, .domain = UMA_ANYDOMAIN };
	struct uma_zone *zone;

	caches_purge_idle(&sweep);
	ZONE_FOREACH (zone, slot) {
		sweep.visited++;
		if (!filter(zone) || free_bytes_in(zone) == 0)
			continue;
		sweep.active = true;
		bucket_drain_surplus(zone, UMA_ANYDOMAIN, SURPLUS_UNUSED);
		if (zone_owns_keg(zone))
			keg_drain(zone->keg, UMA_ANYDOMAIN, KEG_DRAIN_UNUSED);
	}
	return sweep;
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

bool
idle_tick(enum reach reach)
{
	bool kernel_due = (tally(&reclaim_counts.ticks, 1) + 1) % TICKS_PER_KERNEL_TICK == 0;
	bool more =
	    sweep_unused(reach == REACH_ALL_ZONES ? releases_idle : plainly_releases_idle).active;
	struct uma_zone *zone;

	ZONE_FOREACH (zone, slot) {
		if (!follows_timer(zone, reach))
			continue;
		if (kernel_due)
			more |= kernel_tick(zone);
		else
			more |= zone_cached_items(zone) != 0;
		if (zone->policy.release_idle && zone_owns_keg(zone))
			more |= keg_hollow(zone->keg, KEG_DRAIN_UNUSED);
		zone_age_buckets(zone);
	}
	more |= spares_release(SPARE_RESTED);
	return purge_unused() || more;
}

uint64_t
idle_recover_stranded(void)
{
	struct sweep sweep = { .filter = feeds_pool, .domain = UMA_ANYDOMAIN, .others_only = true };

	caches_weigh(&sweep);
	uint64_t rest_us = LEAST_REST_US + sweep.visited * REST_US_PER_VISIT;

	size_t tolerated =
	    max_size(peek(&ledger.resident_bytes) / STRANDED_HEAP_SHARE, LEAST_STRANDED_BYTES);

	if (sweep.bytes > max_size(tolerated, sweep.matched * WORTHWHILE_CACHE_BYTES)) {
		/* A running thread reopens its busy caches between the two. */
		caches_purge_idle(&sweep);
		caches_purge_idle(&sweep);
	}
	return rest_us;
}

/* Free pages beyond a share of the heap, less those that it has lately proved a waste to purge. */
static size_t
surplus_fragment_bytes(size_t heap_share)
{
	size_t tolerated =
	    max_size(peek(&ledger.resident_bytes) / heap_share, LEAST_FRAGMENT_BYTES);
	size_t surplus = excess(pool_dirty_bytes(), tolerated);

	return surplus != 0 ? excess(surplus, ledger_recent_refault_bytes()) : 0;
}

size_t
idle_sweep_before_growth(size_t bytes)
{
	size_t visited = sweep_unused(feeds_pool).visited;
	size_t step = max_size(peek(&ledger.resident_bytes) / SWEEP_STEP_HEAP_SHARE,
	    max_size(visited * os_page_size(), LEAST_SWEEP_STEP_BYTES));
	size_t traded =
	    min_size(max_size(bytes, step), surplus_fragment_bytes(FRAGMENT_HEAP_SHARE));

	if (traded == 0 || pool_has_dirty_run(bytes))
		return step;
	traded = purge_regions(traded);
	purge_fragments(min_size(traded, surplus_fragment_bytes(CRUMB_HEAP_SHARE)));
	return step;
}

/* Free memory above the pool. */
static size_t
cached_bytes(void)
{
	struct sweep sweep = { .filter = feeds_pool, .domain = UMA_ANYDOMAIN };
	struct uma_zone *zone;

	caches_weigh(&sweep);
	ZONE_FOREACH (zone, slot) {
		if (feeds_pool(zone))
			sweep.bytes += free_bytes_in(zone);
	}
	return sweep.bytes;
}

static void
drain_zones(void)
{
	struct uma_zone *zone;

	ZONE_FOREACH (zone, slot) {
		if (feeds_pool(zone) && free_bytes_in(zone) != 0) {
			bucket_drain_surplus(zone, UMA_ANYDOMAIN, SURPLUS_ALL);
			keg_drain(zone->keg, UMA_ANYDOMAIN, KEG_DRAIN_ALL);
		}
	}
}

size_t
idle_enforce_bound(void)
{
	size_t least_allowance = max_size(conf.keep_free / LEAST_ALLOWANCE_SHARE, 64 * KIB);
	size_t slack = conf.keep_free / SLACK_SHARE;
	size_t bound = excess(conf.keep_free, slack) + ledger_recent_refault_bytes();
	size_t cached = cached_bytes();

	if (cached + pool_dirty_bytes() + least_allowance > bound) {
		size_t target = excess(bound, slack);

		if (cached > target) {
			drain_zones();
			cached = cached_bytes();
		}
		/* They still count, since their next buckets fill before any slow path says so. */
		if (cached > target)
			caches_purge(
			    &(struct sweep){ .filter = feeds_pool, .domain = UMA_ANYDOMAIN });
		purge_fragments(purge_regions(excess(cached + pool_dirty_bytes(), target)));
	}
	return max_size(
	    excess(bound, cached + pool_dirty_bytes()) / max_size(peek(&vcpus.in_use), 1),
	    least_allowance);
}
