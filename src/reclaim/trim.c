/*
 * trim.c: malloc_trim(). Some programs call it after every request. A full reclaim interrupts every
 * thread and makes it refill its caches, so such calls get one only when there is much to gain.
 */
#include "conf/conf.h"
#include "pool/ledger.h"
#include "reclaim/reclaim.h"

static _Atomic uint64_t paid_until_us;
static _Atomic size_t left_bytes; /* What the last one could not release. */

static size_t
free_bytes(void)
{
	size_t bytes = pool_totals().dirty_bytes;

	ZONE_FOREACH (zone) {
		bytes +=
		    idle_free_bytes(zone) + (zone_owns_keg(zone) ? keg_loose_bytes(zone->keg) : 0);
	}
	return bytes;
}

bool
trim_heap(void)
{
	const uint64_t start_us = clock_us(), released = peek(&ledger.released_bytes);
	const bool is_due = policy_trim_is_due(&conf.heap, excess(peek(&paid_until_us), start_us));

	if (!is_due && free_bytes() < peek(&left_bytes) + TRIM_WORTHWHILE_BYTES)
		return false;
	reclaim_on_request(NULL, UMA_RECLAIM_DRAIN_CPU, UMA_ANYDOMAIN);
	poke(&left_bytes, free_bytes());
	/* Trims that had much to gain must not hold off the next ones for long. */
	if (is_due)
		poke(&paid_until_us, max_size(peek(&paid_until_us), start_us) + TRIM_INTERVAL_US);
	return peek(&ledger.released_bytes) != released;
}
