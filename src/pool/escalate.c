/*
 * escalate.c: what an allocation does once memory has been refused.
 */
#include "base/report.h"
#include "conf/conf.h"
#include "pool/ledger.h"
#include "pool/pool.h"

#define STEPS_BEFORE_ABORT 3

/* Returns whether to try again. */
static bool
take_step(const char *waiter, size_t bytes, unsigned step)
{
	const bool over_budget = bytes > ledger_room();

	if (waiter == NULL || step < STEPS_BEFORE_ABORT)
		return upcalls.exhausted(bytes, step) || waiter != NULL;
	if (over_budget && bytes < conf.memory_limit && upcalls.has_other_threads())
		os_sleep(BUDGET_POLL_US); /* Frees on the fast path wake nobody. */
	else if (over_budget || !upcalls.exhausted(bytes, step))
		panic("%s: no memory for %zu bytes with M_WAITOK%s", waiter, bytes,
		    over_budget ? " within memory_limit" : "");
	return true;
}

bool
pool_escalate(const char *waiter, size_t bytes, bool (*retry)(void *arg), void *arg)
{
	ASSERT(no_lock_is_held());
	for (unsigned step = 0; take_step(waiter, bytes, step); step++)
		if (retry(arg))
			return true;
	return false;
}
