/*
 * steal.h: what flushes, sweeps and thieves share.
 */
#pragma once

#include "cache/cache.h"

/* Both buckets; either may be NULL. */
struct loot {
	struct bucket *active, *spare;
};

typedef void cache_visitor(
    struct sweep *sweep, struct uma_zone *zone, struct uma_vcpu *vcpu, unsigned slot);

struct loot take_buckets_locked(struct uma_vcpu *vcpu, unsigned slot);
void visit_caches(struct sweep *sweep, cache_visitor *visit);

static inline struct uma_zone *
hold_zone(unsigned slot)
{
	struct uma_zone *zone = slot_hold(slot, SLOT_ZONE);

	return zone != NULL ? zone : slot_hold(slot, SLOT_ZONE_SIDE);
}
