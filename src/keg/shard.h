/*
 * shard.h: a zone's or keg's state in one domain, split so that no lock serves many CPUs.
 *
 * Each is made when a CPU first asks for its index, so most programs have only the first.
 */
#pragma once

#include "base/lock.h"
#include "policy/tuning.h"

#define MOST_SHARDS 64u

/* What every shard starts with. */
struct shard {
	struct lock lock;
	unsigned index;
};

struct shard_table {
	_Atomic unsigned end; /* There is none from here on. */
	struct shard *_Atomic shards[MOST_SHARDS];
};

/* Shards are added under the first one's lock, which fork holds, and stay until the set goes. */
struct shard_set {
	struct shard *first;
	struct shard_table *_Atomic table; /* NULL while there is only the first. */
};

/* NULL if there is none. Each acquire here pairs with shard_add(). */
static inline void *
shard_at(const struct shard_set *set, unsigned index)
{
	if (likely(index == 0))
		return set->first;
	const struct shard_table *table = atomic_load_explicit(&set->table, memory_order_acquire);

	return table != NULL ? atomic_load_explicit(&table->shards[index], memory_order_acquire)
			     : NULL;
}

static inline unsigned
shard_end(const struct shard_set *set)
{
	const struct shard_table *table = atomic_load_explicit(&set->table, memory_order_acquire);

	return table != NULL ? peek(&table->end) : 1;
}

void *shard_add(struct shard_set *set, size_t bytes, enum lock_rank rank);

/* The calling thread's. Zeroed if it is new; the first if there is no memory for a new one. */
static inline void *
shard_own(struct shard_set *set, size_t bytes, enum lock_rank rank)
{
	void *shard = shard_at(set, this_thread.affinity.shard);

	return likely(shard != NULL) ? shard : shard_add(set, bytes, rank);
}

/* An owner has a set for each domain, and the very first shard is part of its own record. */
bool shard_sets_add(struct shard_set sets[MAX_DOMAINS], unsigned domains, size_t bytes);
void shard_sets_destroy(struct shard_set sets[MAX_DOMAINS]);

static inline void *
shard_next(const struct shard_set *sets, unsigned set_count, unsigned *cursor)
{
	void *shard = NULL;

	while (shard == NULL && *cursor / MOST_SHARDS < set_count) {
		const struct shard_set *set = &sets[*cursor / MOST_SHARDS];
		const unsigned index = *cursor % MOST_SHARDS;

		shard = shard_at(set, index);
		*cursor += index + 1 < shard_end(set) ? 1 : MOST_SHARDS - index;
	}
	return shard;
}

void *shard_next_other(const struct shard_set *set, const struct shard *own, unsigned *cursor);

/* Every shard of an array of sets, each set's first before its others. */
#define SHARD_FOREACH(type, each, sets, set_count)       \
	for (unsigned cursor = 0; cursor == 0; cursor++) \
		for (struct type * (each); ((each) = shard_next(sets, set_count, &cursor)) != NULL;)

/* Every shard of a set but `own`, starting with the one that last had something to spare. */
#define SHARD_FOREACH_OTHER(shard, set, own)                     \
	for (unsigned cursor = 0; peek(&(set)->table) != NULL && \
	    ((shard) = shard_next_other(set, own, &cursor)) != NULL;)
