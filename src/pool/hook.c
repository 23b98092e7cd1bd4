/*
 * hook.c: the hook itself, and what M_WAITOK does when memory is refused.
 */
#include "pool/hook.h"

#include "base/report.h"
#include "conf/conf.h"
#include "pool/ledger.h"
#include "pool/pool.h"

#define ATTEMPTS_BEFORE_ABORT 3
#define BUDGET_POLL_US 2000

struct hook hook = { .soft_limit_bytes = NO_SOFT_LIMIT };
THREAD_LOCAL unsigned hook_callback_depth;

void
hook_check_soft_limit(void)
{
	size_t limit = peek(&hook.soft_limit_bytes);

	if (unlikely(limit != NO_SOFT_LIMIT) && pool_used_bytes() > limit)
		hook.call(HOOK_OVER_SOFT_LIMIT, 0, 0);
}

void
hook_wait_for_memory(const char *name, size_t bytes, unsigned attempt)
{
	static _Atomic uint32_t never;
	bool over_budget = bytes > ledger_room();

	if (attempt < ATTEMPTS_BEFORE_ABORT)
		hook.call(HOOK_EXHAUSTED, bytes, attempt);
	else if (over_budget && bytes < conf.memory_limit && hook.call(HOOK_COMPANY, 0, 0))
		os_wait(&never, 0, BUDGET_POLL_US); /* Frees on the fast path wake nobody. */
	else if (over_budget || hook.call(HOOK_EXHAUSTED, bytes, attempt) == 0)
		panic("%s: no memory for %zu bytes with M_WAITOK%s", name, bytes,
		    over_budget ? " within memory_limit" : "");
}
