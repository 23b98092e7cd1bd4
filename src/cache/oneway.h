/*
 * oneway.h: noticing a thread's next call, which would otherwise never leave the fast path.
 *
 * While the pool has a surplus that no helper would release, the thread's caches open one way only.
 * A run of allocations or of frees stays fast, and each turn from one to the other is a slow path,
 * which looks at the clock. Once the turns have cost a fair part of what refaulting would, reclaim
 * is told to give the surplus up instead.
 */
#pragma once

#include "vcpu/vcpu.h"

enum cache_way {
	WAY_POPS,
	WAY_PUSHES
};

/* Lasts until the pool has only `bound_bytes` dirty, or for `calls`. Does not renew itself. */
void oneway_begin(struct uma_vcpu *vcpu, size_t bound_bytes, size_t calls);
void oneway_slow(struct uma_vcpu *vcpu, unsigned slot, enum cache_way way);

/* Ends each slow path, which has used the cache in `slot` in that way. */
static inline void
oneway_call(struct uma_vcpu *vcpu, unsigned slot, enum cache_way way)
{
	if (vcpu != NULL && unlikely(vcpu->oneway_calls != 0))
		oneway_slow(vcpu, slot, way);
}
