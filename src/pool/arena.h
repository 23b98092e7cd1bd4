/*
 * arena.h: one part of the pool: the free runs in the regions that it has mapped.
 *
 * A run is dirty (it may be resident) or clean (it is not). Neighbours of one state are always
 * merged. Every function here needs the arena's lock.
 */
#pragma once

#include "base/lock.h"
#include "pool/density.h"

#define ARENAS_PER_DOMAIN 64u              /* In each domain. */
#define CPU_ARENAS (ARENAS_PER_DOMAIN - 1) /* The other is for buckets. */
#define ARENA_BIN_WORDS 5

enum run_state {
	RUN_DIRTY,
	RUN_CLEAN,
	RUN_STATES
};

struct run {
	struct link by_size;
	struct link by_age; /* Dirty runs only. */
	struct range range;
	struct range lazy; /* The part of a dirty run that the kernel may take; often empty. */
	enum run_state state;
	bool zeroed;
};

struct bins {
	uint64_t occupied[ARENA_BIN_WORDS];
	struct list lists[ARENA_BIN_WORDS * 64];
};

/* The atomic fields may be read without the lock. */
struct arena {
	alignas(CACHE_LINE) struct lock lock;
	unsigned index; /* domain * ARENAS_PER_DOMAIN + its number there */
	_Atomic size_t mapped_bytes;
	_Atomic size_t free_bytes[RUN_STATES];
	_Atomic size_t lazy_bytes;
	size_t unused_bytes;     /* The least that was dirty since the pool last aged. */
	size_t most_dirty_bytes; /* And the most. */
	struct list by_age;      /* Newest first. */
	struct list spare_records;
	size_t spare_count;
	/* Dirty pages that each kind has freed, and so may take again without a bet. */
	size_t returned_bytes[KINDS];
	enum kind last_freed_kind;
	struct bins bins[RUN_STATES];
};

/* In slabs and large blocks. This one needs no lock. */
static inline size_t
arena_used_bytes(const struct arena *arena)
{
	return excess(peek(&arena->mapped_bytes),
	    peek(&arena->free_bytes[RUN_DIRTY]) + peek(&arena->free_bytes[RUN_CLEAN]));
}

/* The smallest run of that state, near enough, with room for an aligned block. */
struct run *arena_find(struct arena *arena, enum run_state state, size_t bytes, size_t align);
struct run *arena_largest(struct arena *arena, enum run_state state);
/* The next one down from arena_largest(), near enough; or NULL. */
struct run *arena_next_smaller(struct arena *arena, const struct run *run);
/* The free run whose first or last byte is at `address`, or NULL. */
struct run *arena_run_at(const struct arena *arena, uintptr_t address);
/* Makes sure that the next arena_cut() and two arena_add() calls find records. */
bool arena_stock(struct arena *arena);
/* Takes `part` out of `run`, which is no longer valid afterwards. */
void arena_cut(struct arena *arena, struct run *run, struct range part);
/* Adds a free run. False if it needs a record and there is no memory for one. */
bool arena_add(struct arena *arena, struct range range, enum run_state state, bool zeroed);
void arena_set_lazy(struct arena *arena, struct run *run, struct range lazy);
/* Maps a clean run of at least `bytes`. */
bool arena_grow(struct arena *arena, size_t bytes);
