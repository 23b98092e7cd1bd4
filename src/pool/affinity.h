/*
 * affinity.h: which of the sharded locks a virtual CPU uses.
 */
#ifndef UMA_POOL_AFFINITY_H
#define UMA_POOL_AFFINITY_H

#include "base/lock.h"
#include "policy/tuning.h"

#define MOST_GROUPS 64u
#define MOST_SHARDS MOST_GROUPS
#define MOST_LANES 63u

struct affinity {
	uint8_t shard; /* Of zones and kegs: its group's. */
	uint8_t donor; /* The shard to ask first when its own has nothing. */
	uint8_t lane;  /* Picks an arena and a shard of records. It moves away from contention. */
	uint8_t contention;
};

/* The calling thread's. It goes with the virtual CPU. */
extern HIDDEN THREAD_LOCAL struct affinity affinity;

struct affinity affinity_for(unsigned vcpu_id);
/* Called for each visit to an arena. */
void affinity_note_contention(bool contended);
/* Whether the thread has lately met others so often that it should stop borrowing. Forgets it. */
bool affinity_wants_own_pages(void);

#endif
