/*
 * spare.c: giving back the tables of virtual CPUs that no thread has. Their counts go to the zones
 * and types, so the totals stay as they were.
 */
#include "cache/cache.h"
#include "os/slice.h"
#include "vcpu/account.h"

static void
fold_cache(struct uma_zone *zone, const struct cache *cache)
{
	tally(&zone->allocs, stack_allocs(cache));
	tally(&zone->frees, stack_frees(cache));
}

static void
fold_counts(struct account_counts *total, const struct account_counts *counts)
{
	tally(&total->allocs, peek(&counts->allocs));
	tally(&total->frees, peek(&counts->frees));
	tally(&total->bytes, peek(&counts->bytes));
	for (size_t i = 0; i < COUNT_OF(counts->classes); i++)
		atomic_fetch_or(&total->classes[i], peek(&counts->classes[i]));
}

/* False if its owner is being destroyed, and may yet count it. */
static bool
fold_slot_locked(struct uma_vcpu *vcpu, unsigned slot)
{
	enum slot_kind kind = peek(&slots.table[slot].kind);
	void *owner = slots.table[slot].owner, *share = vcpu_slot(vcpu, slot);

	if (kind == SLOT_UNUSED || slot_is_blank(share))
		return true;
	if (kind == SLOT_WITHDRAWN)
		return false;
	if (kind == SLOT_TYPE)
		fold_counts(&((struct account *)owner)->shared, share);
	else if (kind != SLOT_SMR)
		fold_cache(owner, share);
	memset(share, 0, SLOT_BYTES);
	return true;
}

static bool
fold_locked(struct uma_vcpu *vcpu)
{
	size_t end =
	    min_size(peek(&slots.end), vcpu_has_table(vcpu) ? SLOT_COUNT : SLOT_FIRST_FREE);
	bool folded = true;

	for (unsigned slot = 0; slot < end; slot++)
		folded &= fold_slot_locked(vcpu, slot);
	return folded;
}

bool
spares_release(enum spare_choice which)
{
	enum spare_result result;

	do {
		lock_acquire(&slots.lock, LOCK_SLOTS);
		result = vcpus_strip_spare(which, fold_locked);
		lock_release(&slots.lock);
	} while (result == SPARE_STRIPPED && which != SPARE_NEWEST && !slice_is_over());
	return result != SPARE_NONE_LEFT;
}
