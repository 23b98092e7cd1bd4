/*
 * oneway.c: a narrowed cache still counts as open, and its next slow path widens it again.
 */
#include "cache/oneway.h"

#include "cache/cache.h"

enum {
	SHUT_POPS = 1,
	SHUT_PUSHES = 2
};

static void
narrow_locked(struct cache *cache, unsigned shut)
{
	if (!stack_is_open(cache))
		return;
	if (shut & SHUT_POPS && !stack_is_push_only(cache))
		SET_FAST(cache, floor, ONEWAY_FLOOR);
	if (shut & SHUT_PUSHES)
		SET_FAST(cache, ceil, 0);
}

void
oneway_begin(struct uma_vcpu *vcpu, size_t bound_bytes, size_t calls)
{
	if (vcpu->oneway_calls != 0)
		return;
	vcpu->oneway_calls = calls;
	vcpu->oneway_bytes = bound_bytes;
	LOCK_SCOPE(&vcpu->lock, LOCK_VCPU);
	for (unsigned slot = SLOT_NONE; (slot = vcpu_next_used(vcpu, slot)) != SLOT_NONE;)
		narrow_locked(cache_of(vcpu, slot), SHUT_POPS | SHUT_PUSHES);
}

void
oneway_slow(struct uma_vcpu *vcpu, unsigned slot, enum cache_way way)
{
	/* With work overdue, every call does its slice. */
	const bool overdue = peek(&upcall_marks.free_due_ms) == 0;

	if (pool_totals().dirty_bytes <= vcpu->oneway_bytes) {
		vcpu->oneway_calls = 0;
		return;
	}
	lock_acquire(&vcpu->lock, LOCK_VCPU);
	narrow_locked(cache_of(vcpu, slot),
	    (overdue || way == WAY_PUSHES ? SHUT_POPS : 0u) |
		(overdue || way == WAY_POPS ? SHUT_PUSHES : 0u));
	lock_release(&vcpu->lock);
	if (--vcpu->oneway_calls == 0)
		upcalls.oneway_over();
}
