/*
 * ledger.h: how much of the heap may be resident, the budget on it, and what reuse has earned.
 */
#pragma once

#include "base/lock.h"

/* Guarded by `lock`; the atomic fields may be read without it. */
struct ledger {
	struct lock lock;
	_Atomic size_t resident_bytes; /* In use, free but not purged, and metadata. */
	_Atomic size_t meta_bytes;
	_Atomic size_t hollow_bytes; /* Purged inside slabs, and so not resident. */
	_Atomic size_t peak_bytes;
	_Atomic uint64_t grown_bytes;    /* All charges so far. */
	_Atomic uint64_t released_bytes; /* All refunds so far. */

	/*
	 * Bytes that keep_free made the pool purge are `missed` until growth has taken as many
	 * back. That growth is `refaulted`, and `repeated` from the next such purge. Taken back
	 * once more, it is `earned`. All but that lapse when the heap stops doing so.
	 */
	_Atomic size_t missed_bytes, repeated_bytes, earned_bytes;
	size_t refaulted_bytes;
	_Atomic uint64_t lapse_ms;
};

extern HIDDEN struct ledger ledger;

/* What memory_limit leaves, or SIZE_MAX without one. */
size_t ledger_room(void);
/* False, with nothing charged, if the budget has no room. */
bool ledger_charge(size_t bytes);
void ledger_refund(size_t bytes);
/* Metadata is never refused, since freeing may need it. */
void ledger_add_meta(ptrdiff_t bytes);

/* Called after a purge for keep_free. */
void ledger_note_missed(size_t bytes);
/* Called after a purge of earned pages, which are to come back as huge ones. */
void ledger_note_exchange(size_t bytes);
/* Whether charging `bytes` would mostly earn them. */
bool ledger_is_third_use(size_t bytes);
void ledger_limit_earned(size_t most_bytes);
