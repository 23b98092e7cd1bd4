/*
 * ledger.c: how much of the heap may be resident. A page counts from the moment it is handed out
 * until it is purged, touched or not, so the true figure is never higher.
 */
#include "pool/ledger.h"

#include "os/conf.h"

/* The page map takes 1/512 of the heap; as much again covers the tag map and threads' tables. */
#define UNCOUNTED_SHARE 256

struct ledger ledger;

size_t
ledger_room(void)
{
	size_t limit = conf.memory_limit;

	if (limit == 0)
		return SIZE_MAX;
	return excess(limit - limit / UNCOUNTED_SHARE, peek(&ledger.resident_bytes));
}

static void
note_refault_locked(size_t bytes)
{
	uint64_t second = clock_ms() / 1000;
	size_t slot = second % LEDGER_MEMORY_S;

	if (ledger.refaults[slot].second != second)
		ledger.refaults[slot].bytes = 0;
	ledger.refaults[slot].second = second;
	ledger.refaults[slot].bytes += bytes;
	ledger.owed_bytes -= bytes;
}

bool
ledger_charge(size_t bytes)
{
	lock_acquire(&ledger.lock, LOCK_LEDGER);
	bool fits = bytes <= ledger_room();

	if (fits) {
		size_t resident = tally(&ledger.resident_bytes, bytes) + bytes;

		poke(&ledger.peak_bytes, max_size(peek(&ledger.peak_bytes), resident));
		tally(&ledger.grown_bytes, bytes);
		if (ledger.owed_bytes != 0)
			note_refault_locked(min_size(bytes, ledger.owed_bytes));
	}
	lock_release(&ledger.lock);
	return fits;
}

void
ledger_refund(size_t bytes)
{
	lock_acquire(&ledger.lock, LOCK_LEDGER);
	tally(&ledger.resident_bytes, -bytes);
	tally(&ledger.released_bytes, bytes);
	ledger.owed_bytes += bytes;
	lock_release(&ledger.lock);
}

void
ledger_add_meta(ptrdiff_t bytes)
{
	tally(&ledger.meta_bytes, (size_t)bytes);
	tally(&ledger.resident_bytes, (size_t)bytes);
}

size_t
ledger_recent_refault_bytes(void)
{
	uint64_t second = clock_ms() / 1000;
	size_t bytes = 0;

	lock_acquire(&ledger.lock, LOCK_LEDGER);
	for (size_t slot = 0; slot < LEDGER_MEMORY_S; slot++)
		if (second - ledger.refaults[slot].second < LEDGER_MEMORY_S)
			bytes += ledger.refaults[slot].bytes;
	lock_release(&ledger.lock);
	return bytes;
}
