/*
 * pool.h: runs of pages for slabs and large blocks. Sizes are whole pages.
 */
#pragma once

#include "base/upcall.h"
#include "pool/arena.h"
#include "pool/pagemap.h"

#define POOL_MAX_BYTES ((size_t)1 << (ADDRESS_BITS - 2))
#define POOL_ARENAS (MAX_DOMAINS * ARENAS_PER_DOMAIN)

enum pool_flags {
	POOL_ZERO = 1,
	POOL_DENSE = 2,    /* Every page will soon be touched. */
	POOL_INTERNAL = 4, /* For buckets: makes no upcall, and has an arena to itself. */
	POOL_OPTIONAL = 8, /* Fail rather than reclaim for it. */
};

struct pool_request {
	size_t bytes;
	size_t align; /* A power of two, at least a page. */
	unsigned domain;
	unsigned flags;
	enum kind kind;
};

struct pool {
	_Atomic unsigned
	    arena_counts[MAX_DOMAINS]; /* How many of each domain's arenas are in use. */
	_Atomic size_t outside_bytes;  /* Slabs and blocks in memory from elsewhere. */
	struct arena arenas[POOL_ARENAS];
};

extern HIDDEN struct pool pool;

/* NULL only after reclaim has had every chance. */
void *pool_alloc(const struct pool_request *request);
/* Any part of a block may be freed. */
void pool_free(void *base, size_t bytes, enum kind kind);
/* The same, and purges it. `hollow_bytes` of it were purged before, and are not in the ledger. */
void pool_discard(void *base, size_t bytes, enum kind kind, size_t hollow_bytes);
/* Lengthens a block of KIND_GROWN where it lies, if the pages after it are free. */
bool pool_extend(void *base, size_t bytes, size_t new_bytes);

/* The arena in use after `arena`; NULL starts and ends the walk. */
struct arena *pool_next_arena(const struct arena *arena);
#define ARENA_FOREACH(each) \
	for (struct arena * (each) = NULL; ((each) = pool_next_arena(each)) != NULL;)

struct pool_totals {
	size_t used_bytes; /* In slabs and large blocks. */
	size_t dirty_bytes;
	size_t lazy_bytes; /* The part of those that is the kernel's to take. */
};

struct pool_totals pool_totals(void);
/* Makes the upcall if it is due, or if `bytes` more would pass its mark. Returns whether it did. */
bool pool_announce_growth(size_t bytes);
void pool_visit_locks(lock_visitor *visit);

/*
 * The one loop for running out of memory: reclaims ever harder for `bytes`, until `retry` succeeds.
 * `waiter` names an M_WAITOK caller, which waits for memory_limit or aborts instead of failing.
 */
COLD bool pool_escalate(const char *waiter, size_t bytes, bool (*retry)(void *arg), void *arg);

/* Called before a slab or a large block is made. */
static inline void
pool_check_soft_limit(void)
{
	size_t limit = peek(&upcall_marks.soft_limit_bytes);

	if (unlikely(limit != NO_SOFT_LIMIT) && pool_totals().used_bytes > limit)
		upcalls.over_soft_limit();
}

/* advice.c: the program's advice on a block ends with the block. */
/* Called before the advice is given, for any addresses. It takes no lock. */
void advice_note(uintptr_t start, size_t bytes, int advice);
/* Called as pages are freed, under their arena's lock. */
void advice_undo(struct range pages);

/* contents.c: clearing and copying blocks without making their untouched pages resident. */
/* Whole pages of a block of the pool. */
void contents_clear(struct range pages);
void contents_copy(char *to, const char *from, size_t bytes);

/* -1 if the address is not the pool's. */
static inline int
pool_domain_of(const void *address)
{
	unsigned owner = pagemap_owner((uintptr_t)address);

	return owner != 0 ? (int)((owner - 1) / ARENAS_PER_DOMAIN) : -1;
}
