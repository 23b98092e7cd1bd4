/*
 * direct.c: calls that pass every cache by, for a program that moves items to empty their slabs.
 */
#include "cache/cache.h"

void *
cache_alloc_direct(struct uma_zone *zone, int flags)
{
	struct uma_vcpu *vcpu = thread_vcpu();

	thread_note_allocated(vcpu, zone->size);
	upcall_if_due(IN_ALLOC);
	return cache_alloc_single(zone, cache_domain(zone, thread_bound()), flags);
}

void
cache_free_direct(struct uma_zone *zone, void *item)
{
	tally(&zone->frees, 1);
	zone_release(zone, &item, 1);
	thread_note_freed(thread_vcpu(), zone->size);
	upcall_if_due(IN_FREE);
}

/* Cached items would count as live, and a few buckets of them can pin every slab. */
bool
cache_should_move(struct uma_zone *zone, const void *item)
{
	if (vcpu_uses(vcpu_current(), zone->slot))
		cache_flush(zone, vcpu_current(), zone->slot, 0);
	if (zone_cached_items(zone) != 0)
		bucket_drain_surplus(zone, UMA_ANYDOMAIN, SURPLUS_ALL);
	return keg_should_move(zone->keg, item);
}
