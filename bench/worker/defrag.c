/*
 * defrag.c: frees most of a heap at random, and then moves the blocks that the allocator names.
 */
#include "common.h"
#include "extended.h"
#include "held.h"

#define FREED_PERCENT 80
#define GOAL 1.25 /* Held bytes for each live one. */
#define MOST_PASSES 20

struct outcome {
	double moves, held; /* For each live block, and each live byte. */
};

/* jemalloc suggests this use of its query: a slab is to be emptied if it is below the average. */
static bool
is_below_average(void *block)
{
	static size_t mib[3], length;
	struct {
		char *next_slab;
		size_t free, places, bytes, all_free, all_places;
	} use;

	if (length == 0) {
		length = COUNT_OF(mib);
		check(
		    mallctlnametomib("experimental.utilization.query", mib, &length), "the query");
	}
	check(mallctlbymib(mib, length, &use, &(size_t){ sizeof(use) }, &block, sizeof(block)),
	    "the query");
	return use.free != 0 && (uintptr_t)block - (uintptr_t)use.next_slab >= use.bytes &&
	    use.free * use.all_places >= use.all_free * use.places;
}

static size_t
move_named(void **blocks, const uint32_t *order, size_t count)
{
	size_t moves = 0;

	for (size_t i = 0; i < count; i++) {
		void **slot = &blocks[order != NULL ? order[i] : i], *block = *slot;

		if (block == NULL ||
		    !(je_get_defrag_hint != NULL ? je_get_defrag_hint(block)
						 : is_below_average(block)))
			continue;
		const size_t size = sallocx(block, 0);

		*slot = memcpy(written(mallocx(size, MALLOCX_TCACHE_NONE), size), block, size);
		dallocx(block, MALLOCX_TCACHE_NONE);
		moves++;
	}
	return moves;
}

static size_t
held_after_purge(void)
{
	check(mallctl("thread.tcache.flush", NULL, NULL, NULL, 0), "a flush");
	check(mallctl("arena.4096.purge", NULL, NULL, NULL, 0), "a purge");
	return held_by(getpid()).bytes;
}

/* Passes go on until the goal is met, or one moves nothing. */
static struct outcome
defragment(const struct load *load)
{
	const size_t count = load->live;
	uint64_t random = 1;
	void **blocks = memset(scratch(count, sizeof(*blocks)), 0, count * sizeof(*blocks));
	const uint32_t *doomed = shuffled(&random, count);
	const uint32_t *order = load->order == ORDER_RANDOM ? shuffled(&random, count) : NULL;
	uint32_t *sizes = scratch(count, sizeof(*sizes));
	const size_t freed = count * FREED_PERCENT / 100;
	size_t live_bytes = 0, moves = 0;

	for (size_t i = 0; i < count; i++)
		live_bytes += sizes[i] = (uint32_t)pick_size(random_next(&random));
	const size_t before = held_after_purge();

	for (size_t i = 0; i < count; i++)
		blocks[i] = written(mallocx(sizes[i], 0), sizes[i]);
	for (size_t i = 0; i < freed; i++) {
		dallocx(blocks[doomed[i]], 0);
		blocks[doomed[i]] = NULL;
		live_bytes -= sizes[doomed[i]];
	}
	for (size_t pass = 1;; pass++) {
		const size_t moved = move_named(blocks, order, count);
		const double held = (double)(held_after_purge() - before) / (double)live_bytes;

		moves += moved;
		if (held <= GOAL || moved == 0 || pass == MOST_PASSES)
			return (struct outcome){ (double)moves / (double)(count - freed), held };
	}
}

WORKLOAD(defrag_moves)
{
	report_value(defragment(load).moves);
}

WORKLOAD(defrag_held)
{
	report_value(defragment(load).held);
}
