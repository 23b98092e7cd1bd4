/*
 * affinity.c: deals virtual CPUs out over groups and lanes.
 */
#include "pool/affinity.h"

#include "os/topology.h"

/* A CPU changes its lane once over a quarter of its recent visits were contended. */
#define CONTENTION_WEIGHT 3
#define CONTENTION_TO_MOVE 24

#define PRIVATE_SHARDS_PER_CPU 4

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

struct affinity
affinity_for_successor(struct affinity last, unsigned vcpu_id)
{
	struct affinity next = affinity_for(vcpu_id);

	next.lane = last.lane;
	next.contention = last.contention;
	return next;
}

/* Lanes are dealt out in turn, or CPUs that met in one would all move to the next. */
static void
change_lane(void)
{
	static _Atomic unsigned moves;

	affinity.contention = 0;
	affinity.lane = (uint8_t)((tally(&moves, 1) + 1) % min_size(MOST_LANES, topology_cpus()));
}

/* The first of a group stays, since most of what lies in the group's shards is likely its own. */
void
affinity_seek_privacy(void)
{
	static _Atomic uint64_t taken_groups;
	static _Atomic unsigned dealt;

	if (affinity.is_private)
		return;
	const uint64_t group = UINT64_C(1) << affinity.shard;

	affinity.is_private = true;
	if (!(atomic_fetch_or(&taken_groups, group) & group))
		return;
	size_t shards = min_size(PRIVATE_SHARDS_PER_CPU * topology_cpus(), MOST_PRIVATE_SHARDS);

	affinity.shard = (uint8_t)(group_count() + tally(&dealt, 1) % shards);
	change_lane();
}

void
affinity_note_contention(bool contended)
{
	if (!contended)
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
