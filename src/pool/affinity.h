/*
 * affinity.h: which of the sharded locks a virtual CPU uses.
 */
#ifndef UMA_POOL_AFFINITY_H
#define UMA_POOL_AFFINITY_H

#include "base/lock.h"

#define CPUS_PER_GROUP 8u
#define MOST_GROUPS 64u
#define MOST_PRIVATE_SHARDS 64u
#define MOST_SHARDS (MOST_GROUPS + MOST_PRIVATE_SHARDS)
#define MOST_LANES 63u

struct affinity {
	uint8_t shard;   /* Of zones and kegs: its group's, or later a private one. */
	uint8_t donor;   /* The shard to ask first when its own has nothing. */
	bool is_private; /* It claims its bucket caches, and not only its slabs. */
	uint8_t lane;    /* Picks an arena and a shard of records. It moves away from contention. */
	uint8_t contention;
	size_t imported_bytes; /* In small items, since its thread began. */
};

/* The calling thread's. It goes with the virtual CPU. */
extern HIDDEN THREAD_LOCAL struct affinity affinity;

struct affinity affinity_for(unsigned vcpu_id);
/* What the next thread on the virtual CPU starts with: the lane stays, and privacy ends. */
struct affinity affinity_for_successor(struct affinity last, unsigned vcpu_id);
/* For a thread with a large heap of its own. Makes it private, if it is not yet. */
void affinity_seek_privacy(void);
/* Called for each visit to an arena. */
void affinity_note_contention(bool contended);
/* Whether the thread has lately met others so often that it should stop borrowing. Forgets it. */
bool affinity_wants_own_pages(void);

#endif
