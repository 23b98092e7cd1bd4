/*
 * ledger.c: how much of the heap may be resident. A page counts from the moment it is handed out
 * until it is purged, touched or not, so the true figure is never higher.
 */
#include "pool/ledger.h"

#include "conf/conf.h"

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

static size_t
missed_bytes(void)
{
	size_t bytes = peek(&ledger.missed_bytes);

	return bytes != 0 && clock_ms() < peek(&ledger.lapse_ms) ? bytes : 0;
}

static void
note_growth_locked(size_t bytes)
{
	size_t missed = missed_bytes(), back = min_size(bytes, missed);
	size_t again = min_size(back, peek(&ledger.repeated_bytes));

	if (back == 0)
		return;
	tally(&ledger.earned_bytes, again);
	poke(&ledger.missed_bytes, missed - back);
	tally(&ledger.repeated_bytes, -again);
	ledger.refaulted_bytes += back - again;
	poke(&ledger.lapse_ms, clock_ms() + QUICK_REUSE_MS);
}

bool
ledger_charge(size_t bytes)
{
	LOCK_SCOPE(&ledger.lock, LOCK_LEDGER);
	bool fits = bytes <= ledger_room();

	if (fits) {
		size_t resident = tally(&ledger.resident_bytes, bytes) + bytes;

		poke(&ledger.peak_bytes, max_size(peek(&ledger.peak_bytes), resident));
		tally(&ledger.grown_bytes, bytes);
		note_growth_locked(bytes);
	}
	return fits;
}

void
ledger_refund(size_t bytes)
{
	tally(&ledger.resident_bytes, -bytes);
	tally(&ledger.released_bytes, bytes);
}

void
ledger_add_meta(ptrdiff_t bytes)
{
	tally(&ledger.meta_bytes, (size_t)bytes);
	tally(&ledger.resident_bytes, (size_t)bytes);
}

void
ledger_note_missed(size_t bytes)
{
	LOCK_SCOPE(&ledger.lock, LOCK_LEDGER);
	poke(&ledger.missed_bytes, conf.heap.earn_surplus ? missed_bytes() + bytes : 0);
	poke(&ledger.repeated_bytes,
	    clock_ms() < peek(&ledger.lapse_ms)
		? peek(&ledger.repeated_bytes) + ledger.refaulted_bytes
		: 0);
	ledger.refaulted_bytes = 0;
	poke(&ledger.lapse_ms, clock_ms() + QUICK_REUSE_MS);
}

void
ledger_note_exchange(size_t bytes)
{
	ledger_note_missed(bytes);
	LOCK_SCOPE(&ledger.lock, LOCK_LEDGER);
	tally(&ledger.repeated_bytes, bytes);
	poke(&ledger.earned_bytes, excess(peek(&ledger.earned_bytes), bytes));
}

bool
ledger_is_third_use(size_t bytes)
{
	return min_size(missed_bytes(), peek(&ledger.repeated_bytes)) >= bytes - bytes / 4;
}

void
ledger_limit_earned(size_t most_bytes)
{
	LOCK_SCOPE(&ledger.lock, LOCK_LEDGER);
	poke(&ledger.earned_bytes, min_size(peek(&ledger.earned_bytes), most_bytes));
}
