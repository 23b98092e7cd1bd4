/*
 * slot.c: the register of slots.
 */
#include "vcpu/slot.h"

SPARSE struct slots slots;

unsigned
slot_take(void)
{
	LOCK_SCOPE(&slots.lock, LOCK_SLOTS);
	const unsigned slot = slots.first_free;

	if (slot == SLOT_NONE)
		return SLOT_FIRST_FREE + slots.never_used < SLOT_COUNT
		    ? SLOT_FIRST_FREE + slots.never_used++
		    : SLOT_NONE;
	slots.first_free = slots.table[slot].next_free;
	return slot;
}

void
slot_publish(unsigned slot, enum slot_kind kind, void *owner)
{
	LOCK_SCOPE(&slots.lock, LOCK_SLOTS);
	slots.table[slot].owner = owner;
	atomic_store(&slots.table[slot].kind, (uint16_t)kind);
	poke(&slots.end, (unsigned)max_size(peek(&slots.end), slot + 1));
}

/* Sequentially consistent with slot_hold(): it sees the withdrawal, or this sees its hold. */
void
slot_hide(unsigned slot, enum slot_kind kind)
{
	lock_acquire(&slots.lock, LOCK_SLOTS);
	atomic_store(&slots.table[slot].kind, (uint16_t)kind);
	lock_release(&slots.lock);
	for (unsigned round = 0; atomic_load(&slots.table[slot].holds) != 0; round++)
		os_back_off(round);
}

void
slot_give_back(unsigned slot)
{
	LOCK_SCOPE(&slots.lock, LOCK_SLOTS);
	atomic_store(&slots.table[slot].kind, SLOT_UNUSED);
	if (slot >= SLOT_FIRST_FREE) {
		slots.table[slot].next_free = (uint16_t)slots.first_free;
		slots.first_free = slot;
	}
}

void *
slot_hold(unsigned slot, enum slot_kind kind)
{
	struct slot *entry = &slots.table[slot];

	if (peek(&entry->kind) != kind)
		return NULL;
	atomic_fetch_add(&entry->holds, 1);
	if (atomic_load(&entry->kind) == kind)
		return entry->owner;
	slot_drop(slot);
	return NULL;
}

void *
slot_next(unsigned slot, enum slot_kind kind)
{
	void *owner = NULL;

	if (slot != SLOT_NONE)
		slot_drop(slot);
	while (owner == NULL && ++slot < peek(&slots.end))
		owner = slot_hold(slot, kind);
	return owner;
}

void
slots_after_fork(void)
{
	for (unsigned slot = 0; slot < peek(&slots.end); slot++) {
		if (peek(&slots.table[slot].holds) != 0)
			poke(&slots.table[slot].holds, 0);
		if (peek(&slots.table[slot].kind) == SLOT_ZONE_HIDDEN)
			poke(&slots.table[slot].kind, SLOT_ZONE);
		if (peek(&slots.table[slot].kind) == SLOT_SIDE_HIDDEN)
			poke(&slots.table[slot].kind, SLOT_ZONE_SIDE);
	}
}
