/*
 * ledger.h: how much of the heap may be resident, and the budget on it.
 */
#ifndef UMA_POOL_LEDGER_H
#define UMA_POOL_LEDGER_H

#include "os/lock.h"

#define LEDGER_MEMORY_S 10 /* How long a refault is remembered. */

/* Guarded by `lock`; the atomic fields may be read without it. */
struct ledger {
	struct lock lock;
	_Atomic size_t resident_bytes; /* In use, free but not purged, and metadata. */
	_Atomic size_t meta_bytes;
	_Atomic size_t peak_bytes;
	_Atomic uint64_t grown_bytes;    /* All charges so far. */
	_Atomic uint64_t released_bytes; /* All refunds so far. */
	_Atomic uint64_t hollowed_bytes; /* All purges inside slabs, which refund nothing. */
	size_t owed_bytes;               /* Released, and not faulted back in since. */
	struct {
		uint64_t second;
		size_t bytes;
	} refaults[LEDGER_MEMORY_S];
};

extern HIDDEN struct ledger ledger;

/* What memory_limit leaves, or SIZE_MAX without one. */
size_t ledger_room(void);
/* False, with nothing charged, if the budget has no room. */
bool ledger_charge(size_t bytes);
void ledger_refund(size_t bytes);
/* Metadata is never refused, since freeing may need it. */
void ledger_add_meta(ptrdiff_t bytes);
size_t ledger_recent_refault_bytes(void);

#endif
