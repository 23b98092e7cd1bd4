/*
 * keep.c: how much free memory stays between the ticks.
 *
 * The heap keeps keep_free, and beyond it what quick reuse has earned. A process without a helper
 * may sleep at any moment, so it leaves that surplus to the kernel at once, and notices the
 * next call, which ends the surplus if that has expired.
 */
#include "conf/conf.h"
#include "os/slice.h"
#include "pool/ledger.h"
#include "pool/purge.h"
#include "reclaim/reclaim.h"

static _Atomic size_t most_used_bytes;

static size_t
slack_bytes(void)
{
	return conf.keep_free / KEEP_SLACK_SHARE;
}

static size_t
bound_bytes(void)
{
	return conf.keep_free - slack_bytes() + conf.hold_free;
}

/* How much more the heap has had in use than it will now. A surplus may only make up for that. */
static size_t
below_peak_bytes(size_t freed_bytes, size_t coming_bytes)
{
	const size_t used = pool_totals().used_bytes + coming_bytes;
	const size_t most = max_size(peek(&most_used_bytes), used + freed_bytes);

	poke(&most_used_bytes, most);
	return policy_most_surplus(most, used, !something_sweeps());
}

/* Free items in part-filled slabs, if glibc would have given them back. */
static size_t
loose_bytes(const struct uma_zone *zone)
{
	const size_t loose = zone_owns_keg(zone) ? keg_loose_bytes(zone->keg) : 0;

	if (loose == 0)
		return 0;
	const struct keg_layout *layout = &zone->keg->layout;
	const size_t items = keg_bytes(zone->keg) / layout->slab_bytes * layout->slab_items;

	return policy_loose_bytes(loose, zone->size, excess(items, keg_free_items(zone->keg)),
	    zone_cached_items(zone) + 2 * peek(&zone->bucket_size), os_page_size());
}

/* Free memory above the pool. Sets `*pinned` to all that lies in part-filled slabs. */
static size_t
cached_bytes(size_t *pinned)
{
	struct sweep sweep = { .filter = idle_feeds_pool, .domain = UMA_ANYDOMAIN };

	*pinned = 0;
	caches_weigh(&sweep);
	ZONE_FOREACH (zone) {
		if (!idle_feeds_pool(zone))
			continue;
		sweep.bytes += idle_free_bytes(zone) + loose_bytes(zone);
		*pinned += keg_loose_bytes(zone->keg);
	}
	return sweep.bytes;
}

static void
drain_zones(void)
{
	ZONE_FOREACH (zone) {
		if (!idle_feeds_pool(zone))
			continue;
		if (idle_free_bytes(zone) != 0) {
			bucket_drain_surplus(zone, UMA_ANYDOMAIN, SURPLUS_ALL);
			keg_drain(zone->keg, UMA_ANYDOMAIN, KEG_DRAIN_ALL);
		}
		if (loose_bytes(zone) > policy_least_allowance(conf.keep_free))
			keg_hollow(zone->keg, KEG_DRAIN_ALL, SIZE_MAX);
	}
}

/* Returns what they hold afterwards. */
static size_t
fit_caches(size_t target, size_t *pinned)
{
	size_t cached = cached_bytes(pinned);

	if (cached > target) {
		drain_zones();
		cached = cached_bytes(pinned);
	}
	/* They still count, since their next buckets fill before any slow path says so. */
	if (cached > target)
		caches_purge(&(struct sweep){ .filter = idle_feeds_pool, .domain = UMA_ANYDOMAIN });
	return cached;
}

enum reach_of_purge {
	WHOLE_REGIONS,
	ANY_PAGES
};

/* The first `own_bytes` are what the caller has just freed, and no later call may come for them. */
static void
purge(size_t bytes, size_t own_bytes, enum reach_of_purge which)
{
	const uint64_t released = peek(&ledger.released_bytes);

	if (bytes == 0)
		return;
	if (own_bytes != 0) {
		const uint64_t slice = slice_lift();

		bytes += purge_regions(own_bytes) - own_bytes;
		slice_resume(slice);
	}
	bytes = purge_regions(bytes);
	if (which == ANY_PAGES)
		purge_dirty(bytes);
	ledger_note_missed(peek(&ledger.released_bytes) - released);
}

void
keep_before_growth(size_t bytes)
{
	const size_t surplus = min_size(peek(&ledger.earned_bytes), below_peak_bytes(0, bytes));

	purge(policy_overflow(conf.keep_free, pool_totals().dirty_bytes, bound_bytes() + surplus),
	    0, ANY_PAGES);
	/* Allocations renew the allowance, but these took none of the pages that were freed. */
	if (pool_totals().dirty_bytes > bound_bytes() && thread_bound() != &vcpu_placeholder)
		thread_bound()->allowance_bytes = thread_bound()->full_allowance_bytes = 0;
}

void
keep_enforce(size_t freed_bytes)
{
	ASSERT(thread_is_paused());
	const bool swept = something_sweeps();
	struct uma_vcpu *vcpu = thread_bound();
	const size_t below_peak = below_peak_bytes(freed_bytes, 0);
	const bool has_surplus = peek(&ledger.earned_bytes) != 0 && below_peak != 0;
	size_t pinned = 0;
	/* Beside a surplus the pool needs room for its ends, or each round would split huge pages.
	 */
	const size_t for_caches = excess(bound_bytes(), slack_bytes() * (has_surplus ? 3 : 1));
	const size_t room = excess(bound_bytes(), swept ? 0 : fit_caches(for_caches, &pinned));

	/* The pool counts cached items as in use, and `room` has paid for them already. */
	const size_t earned =
	    min_size(peek(&ledger.earned_bytes), below_peak + bound_bytes() - room);
	size_t over = policy_overflow(conf.keep_free, pool_totals().dirty_bytes, room + earned);

	/* Part of a block that large would serve nobody. */
	if (over != 0 && freed_bytes > room + earned)
		over = max_size(over, freed_bytes);
	/* Fragments often merge soon, and a tick will come for those that do not. */
	if (swept)
		purge(over, 0, WHOLE_REGIONS);
	else
		purge(over, min_size(over, freed_bytes), ANY_PAGES);
	if (!swept)
		lazy_give_up(policy_overflow(conf.keep_free,
		    excess(pool_totals().dirty_bytes, pool_totals().lazy_bytes), room));
	this_thread.freed_bytes = 0;
	const size_t dirty = pool_totals().dirty_bytes;

	if (slice_is_over() && dirty > room + earned)
		reclaim_hurry();
	if (vcpu == &vcpu_placeholder)
		return;
	size_t headroom = excess(room + earned, dirty);

	if (!swept)
		headroom =
		    policy_lone_headroom(headroom, excess(room + pool_totals().lazy_bytes, dirty),
			pinned, pool_totals().used_bytes);
	vcpu->allowance_bytes = vcpu->full_allowance_bytes = max_size(
	    headroom / max_size(peek(&vcpus.in_use), 1), policy_least_allowance(conf.keep_free));
	if (!swept && dirty > bound_bytes())
		oneway_begin(vcpu, bound_bytes(), (dirty + earned) >> os_page_shift);
}
