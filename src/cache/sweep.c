/*
 * sweep.c: walking the caches of every virtual CPU.
 */
#include <limits.h>

#include "cache/steal.h"
#include "os/slice.h"

static void
visit_zone(struct sweep *sweep, struct uma_vcpu *vcpu, cache_visitor *visit)
{
	/* Even an unused one: its lock orders this against an owner that is just opening it. */
	visit(sweep, sweep->zone, vcpu, sweep->zone->slot);
	if (sweep->zone->side_slot != SLOT_NONE)
		visit(sweep, sweep->zone, vcpu, sweep->zone->side_slot);
}

static void
visit_filtered(struct sweep *sweep, struct uma_vcpu *vcpu, cache_visitor *visit)
{
	for (unsigned slot = SLOT_NONE; (slot = vcpu_next_used(vcpu, slot)) != SLOT_NONE;) {
		if (!sweep->thorough && FAST(cache_of(vcpu, slot), floor) == EMPTIED_FLOOR)
			continue;
		struct uma_zone *zone = hold_zone(slot);

		if (zone == NULL)
			continue;
		sweep->visited++;
		if (sweep_matches(sweep, zone)) {
			sweep->matched++;
			visit(sweep, zone, vcpu, slot);
		}
		slot_drop(slot);
	}
}

/* Unless it is thorough, it stops with its slice, and the next such visit starts there. */
void
visit_caches(struct sweep *sweep, cache_visitor *visit)
{
	static _Atomic unsigned stopped_at = UINT_MAX;
	const bool is_sliced = !sweep->thorough && slice_is_running();
	const unsigned first_id = is_sliced ? atomic_exchange(&stopped_at, UINT_MAX) : UINT_MAX;

	vcpus_begin_visit();
	VCPU_FOREACH (vcpu) {
		if (vcpu->id > first_id)
			continue;
		if (is_sliced && vcpu->id % CPUS_PER_GROUP == CPUS_PER_GROUP - 1 &&
		    slice_is_over()) {
			poke(&stopped_at, vcpu->id);
			break;
		}
		if (sweep->domain != UMA_ANYDOMAIN &&
		    (unsigned)sweep->domain != peek(&vcpu->domain))
			continue;
		if (sweep->others_only && vcpu == thread_bound())
			continue;
		if (sweep->zone != NULL)
			visit_zone(sweep, vcpu, visit);
		else
			visit_filtered(sweep, vcpu, visit);
	}
	vcpus_end_visit();
}
