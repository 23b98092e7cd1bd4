/*
 * slot.h: places in the virtual CPUs' tables, and who owns each.
 *
 * A slot has the same offset in every table. Its owner is a zone, an SMR context or a malloc type.
 * Whoever walks the slots holds one at a time, and needs no lock while working on its owner.
 */
#pragma once

#include <string.h>

#include "base/lock.h"
#include "os/closed.h"

#define SLOT_BYTES 64u
#define SLOT_COUNT ((unsigned)(TABLE_BYTES / SLOT_BYTES))
#define SLOT_NONE 0u  /* Never opens, so it sends its callers to the slow path. */
#define SLOT_LOCAL 1u /* Cleared whenever a virtual CPU changes its domain. */
/* The fixed slots: malloc's, the bucket zones', and then a side slot for each of those. */
#define SLOT_FIRST_BUCKET 176u
#define SLOT_FIRST_SIDE 192u
#define SLOT_FIRST_FREE (2 * SLOT_FIRST_SIDE)

enum slot_kind {
	SLOT_UNUSED,
	SLOT_ZONE,
	SLOT_ZONE_SIDE, /* A zone's second cache: retired items, or those of other domains. */
	SLOT_SMR,
	SLOT_TYPE,
	SLOT_ZONE_HIDDEN, /* Hidden from walkers for a moment, but not from fork. */
	SLOT_SIDE_HIDDEN, /* Its second cache, meanwhile. */
	SLOT_WITHDRAWN,   /* Taken, but hidden from walkers. */
};

struct slot {
	void *owner; /* Set before `kind`. */
	_Atomic uint32_t holds;
	_Atomic uint16_t kind; /* enum slot_kind */
	uint16_t next_free;
};

struct slots {
	struct lock lock;     /* Guards all but `holds`. */
	_Atomic unsigned end; /* No slot from here on was ever published. */
	unsigned never_used, first_free;
	struct slot table[SLOT_COUNT];
};

extern HIDDEN struct slots slots;

/* SLOT_NONE if all are taken. */
unsigned slot_take(void);
void slot_publish(unsigned slot, enum slot_kind kind, void *owner);
/* Hides a slot from walkers as that `kind`, and waits for those that hold it. */
void slot_hide(unsigned slot, enum slot_kind kind);
/* The slot must be all zeroes in every table again. */
void slot_give_back(unsigned slot);

/* Returns the owner, held, if it is of that kind; or else NULL. */
void *slot_hold(unsigned slot, enum slot_kind kind);
/* Drops `slot` unless it is SLOT_NONE, and holds the next owner of that kind; or returns NULL. */
void *slot_next(unsigned slot, enum slot_kind kind);
void slots_after_fork(void);

static inline void
slot_drop(unsigned slot)
{
	count_down(&slots.table[slot].holds);
}

/* Reading an untouched page costs no memory; writing does. */
static inline bool
slot_is_blank(const void *bytes)
{
	return memcmp(bytes, (const char[SLOT_BYTES]){}, SLOT_BYTES) == 0;
}
