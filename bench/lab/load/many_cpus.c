/*
 * many_cpus.c: one thread plays many CPUs in turn, and counts the shared locks that they take.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <uma/malloc.h>

#include "common.h"
#include "load.h"

enum pattern {
	REPLACE,
	BURST,
	CROSS
};

struct play {
	enum pattern pattern;
	size_t cpus, live, least_bytes, octaves;
	uma_vcpu_t *vcpus;
	void **slots; /* `live` for each CPU. */
	uint64_t random, position;
};

static void *
allocate(struct play *play)
{
	uint64_t bits = random_next(&play->random);
	size_t size = play->least_bytes;

	if (play->octaves != 0) {
		size <<= (uint32_t)bits % play->octaves;
		size += pick_below(bits, size);
	}
	void *block = uma_malloc(size);

	if (block == NULL)
		fail("malloc failed");
	return block;
}

/* An operation is a free and an allocation; in a burst, two of either. */
static void
operate(struct play *play, size_t cpu, uint64_t position)
{
	void **own = play->slots + cpu * play->live;

	if (play->pattern == REPLACE) {
		void **slot = &own[pick_below(random_next(&play->random), play->live)];

		uma_mfree(*slot);
		*slot = allocate(play);
		return;
	}
	for (uint64_t call = 2 * position; call < 2 * position + 2; call++) {
		/* In CROSS, even CPUs only allocate and odd ones free their neighbours' blocks. */
		bool frees = play->pattern == CROSS ? cpu % 2 == 1 : call / play->live % 2 == 1;
		void **slot =
		    (play->pattern == CROSS && frees ? own - play->live : own) + call % play->live;

		if (frees)
			uma_mfree(*slot);
		*slot = frees ? NULL : allocate(play);
	}
}

static void
play_rounds(struct play *play, size_t rounds)
{
	for (size_t round = 0; round < rounds; round++) {
		for (size_t cpu = 0; cpu < play->cpus; cpu++) {
			uma_vcpu_bind(play->vcpus[cpu]);
			operate(play, cpu, play->position);
		}
		play->position++;
		uma_clock_step(0);
	}
}

static const struct uma_zone_stats *
same_zone(const struct uma_snapshot *in, const struct uma_zone_stats *zone)
{
	static const struct uma_zone_stats unused;

	for (size_t i = 0; i < in->zone_count; i++)
		if (strcmp(in->zones[i].name, zone->name) == 0)
			return &in->zones[i];
	return &unused;
}

#define TAKEN(after, before, lock) ((after)->lock.acquisitions - (before)->lock.acquisitions)

static void
report_locks(const struct uma_snapshot *before, const struct uma_snapshot *after, double millions)
{
	uint64_t zones = 0, kegs = 0;
	uint64_t ledger = TAKEN(&after->heap, &before->heap, ledger_lock);
	/* Over warming up too, which is as long: the busiest before and after may be two locks. */
	uint64_t busiest =
	    MAX(after->heap.ledger_lock.acquisitions, after->heap.busiest_shard_lock.acquisitions) /
	    2;

	for (const struct uma_zone_stats *zone = after->zones;
	     zone < after->zones + after->zone_count; zone++) {
		zones += TAKEN(zone, same_zone(before, zone), zone_lock);
		kegs += TAKEN(zone, same_zone(before, zone), keg_lock);
	}
	report_count("zone", (uint64_t)((double)zones / millions));
	report_count("keg", (uint64_t)((double)kegs / millions));
	report_count(
	    "arena", (uint64_t)((double)TAKEN(&after->heap, &before->heap, pool_lock) / millions));
	report_count("records",
	    (uint64_t)((double)TAKEN(&after->heap, &before->heap, meta_lock) / millions));
	report_count("ledger", (uint64_t)((double)ledger / millions));
	report_count("busiest_lock", (uint64_t)((double)busiest / millions));
}

LOAD("many-cpus")
{
	struct play play = { .pattern = PARAMETER_CHOICE("pattern", "replace", "burst", "cross"),
		.cpus = parameter("cpus"),
		.live = parameter("live"),
		.least_bytes = parameter("least_bytes"),
		.octaves = parameter("octaves") };
	size_t rounds = parameter("rounds");

	uma_clock_step(0);
	play.vcpus = vcpus_create(play.cpus);
	play.slots = scratch(play.cpus * play.live, sizeof(*play.slots));
	play_rounds(&play, rounds); /* Into the steady state. */
	struct uma_snapshot *before = snapshot();

	play_rounds(&play, rounds);
	struct uma_snapshot *after = snapshot();

	report_locks(before, after, (double)(rounds * play.cpus) / 1e6);
	report_count("KiB/CPU", after->heap.cpu_cache_bytes / play.cpus / KIB);
	uma_snapshot_free(before);
	uma_snapshot_free(after);
}
