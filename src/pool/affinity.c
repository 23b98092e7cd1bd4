/*
 * affinity.c: deals virtual CPUs out over groups and lanes.
 */
#include "pool/affinity.h"

#include "conf/conf.h"
#include "os/topology.h"

THREAD_LOCAL struct affinity affinity;

static size_t
group_count(void)
{
	return min_size((topology_cpus() + CPUS_PER_GROUP - 1) / CPUS_PER_GROUP, MOST_GROUPS);
}

struct affinity
affinity_for(unsigned vcpu_id)
{
	/* Counting the machine's CPUs reads a file, which a small program is spared. */
	uint8_t group =
	    (uint8_t)(vcpu_id < CPUS_PER_GROUP ? 0 : vcpu_id / CPUS_PER_GROUP % group_count());

	return (struct affinity){ .shard = group, .donor = group, .lane = group % MOST_LANES };
}

/* Lanes are dealt out in turn, or CPUs that met in one would all move to the next. */
static void
change_lane(void)
{
	static _Atomic unsigned moves;

	affinity.contention = 0;
	affinity.lane = (uint8_t)((tally(&moves, 1) + 1) % min_size(MOST_LANES, topology_cpus()));
}

void
affinity_note_contention(bool contended)
{
	if (!contended || !conf.heap.spread_arenas)
		affinity.contention = (uint8_t)excess(affinity.contention, 1);
	else if ((affinity.contention += CONTENTION_WEIGHT) >= CONTENTION_TO_MOVE)
		change_lane();
}

bool
affinity_wants_own_pages(void)
{
	if (affinity.contention < CONTENTION_TO_MOVE / 2)
		return false;
	affinity.contention = 0;
	return true;
}
