/*
 * flush.c: handing on the buckets of caches whose fast path nobody else can be on.
 */
#include "cache/steal.h"

struct loot
take_buckets_locked(struct uma_vcpu *vcpu, unsigned slot)
{
	struct cache *cache = cache_of(vcpu, slot);

	stack_settle(cache);
	vcpu_note_use_locked(vcpu, slot, false);
	return (struct loot){ stack_replace(cache, NULL), stack_take_spare(cache) };
}

void
cache_flush(struct uma_zone *zone, struct uma_vcpu *vcpu, unsigned slot, int flags)
{
	TRANSIT_SCOPE(zone);
	lock_acquire(&vcpu->lock, LOCK_VCPU);
	struct loot loot = take_buckets_locked(vcpu, slot);

	lock_release(&vcpu->lock);
	if (slot != zone->slot) {
		bucket_put_side(zone, loot.active, flags);
	} else {
		bucket_put(zone, cache_domain(zone, vcpu), loot.spare, PUT_BY_FREE, flags);
		bucket_put(zone, cache_domain(zone, vcpu), loot.active, PUT_BY_FREE, flags);
	}
}

void
cache_flush_all(struct uma_vcpu *vcpu, zone_filter *filter)
{
	for (unsigned slot = SLOT_NONE; (slot = vcpu_next_used(vcpu, slot)) != SLOT_NONE;) {
		struct uma_zone *zone = hold_zone(slot);

		if (zone == NULL)
			continue;
		if (filter == NULL || filter(zone))
			cache_flush(zone, vcpu, slot, 0);
		slot_drop(slot);
	}
}

void
caches_destroy(struct uma_zone *zone)
{
	const unsigned zone_slots[] = { zone->slot, zone->side_slot };

	vcpus_begin_visit();
	for (size_t i = 0; i < COUNT_OF(zone_slots) && zone_slots[i] != SLOT_NONE; i++) {
		VCPU_FOREACH (vcpu) {
			if (vcpu_uses(vcpu, zone_slots[i]))
				cache_flush(zone, vcpu, zone_slots[i], 0);
		}
		vcpus_clear_slot(zone_slots[i]);
	}
	vcpus_end_visit();
}
