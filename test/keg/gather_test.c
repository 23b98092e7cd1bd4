/*
 * Moving what the hint names, to empty sparse slabs.
 */
#include "support/policy.h"

#include <pthread.h>
#include <uma/malloc.h>

#define COUNT 200000
#define SURVIVORS (COUNT / 5)

static size_t *blocks[COUNT];
static uma_zone_t zone;
static size_t constructed;

static size_t
held_bytes(void)
{
	struct uma_heap_stats heap;

	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	uma_get_heap_stats(&heap);
	return heap.resident_bytes;
}

static size_t
size_at(size_t index)
{
	return zone != NULL ? 200 : 64 + 16 * (index % 24);
}

static void
fill(size_t start, size_t end)
{
	for (size_t i = start; i < end; i++) {
		blocks[i] = zone != NULL ? uma_zalloc(zone, M_WAITOK) : uma_malloc(size_at(i));
		*blocks[i] = i;
	}
}

/* Leaves the survivors first, in random order. Returns their bytes. */
static size_t
free_most(void)
{
	struct random random = random_start();
	size_t bytes = 0;

	for (size_t left = COUNT; left > 0; left--) {
		size_t **chosen = &blocks[random_below(&random, left)], *block = *chosen;

		*chosen = blocks[left - 1];
		blocks[left - 1] = block;
		if (left <= SURVIVORS)
			bytes += size_at(*block);
		else if (zone != NULL)
			uma_zfree(zone, block);
		else
			uma_mfree(block);
	}
	return bytes;
}

static size_t *
move_item(size_t *item)
{
	size_t *moved = memcpy(uma_zalloc_direct(zone, NULL, M_WAITOK), item, size_at(0));

	uma_zfree_direct(zone, item, NULL);
	return moved;
}

static size_t
move_named(void)
{
	size_t moves = 0;

	for (size_t i = 0; i < SURVIVORS; i++) {
		size_t *block = blocks[i];
		const size_t mark = *block;

		if (!(zone != NULL ? uma_zshould_move(zone, block) : uma_should_move(block)))
			continue;
		blocks[i] = zone != NULL ? move_item(block) : uma_move(block);
		REQUIRE(blocks[i] != block && *blocks[i] == mark);
		moves++;
	}
	return moves;
}

static void
one_pass_packs_the_heap(void)
{
	skip_with_larger_pages();
	const size_t before = held_bytes();

	fill(0, COUNT);
	const size_t live = free_most(), moves = move_named();

	/* Filling a fifth of the slabs, taken at random, would need four fifths. */
	REQUIRE(moves < SURVIVORS * 4 / 5);
	REQUIRE(held_bytes() - before < live * 5 / 4);
	REQUIRE(move_named() == 0);
}

static int
construct(void *, int, void *, int)
{
	constructed++;
	return 0;
}

static void
destruct(void *, int, void *)
{
	constructed--;
}

static void
items_move_with_their_callbacks_and_limit(void)
{
	zone = uma_zcreate("moved", 200, construct, destruct, NULL, NULL, UMA_ALIGN_PTR, 0);
	uma_zone_set_max(zone, COUNT);
	one_pass_packs_the_heap();
	struct uma_zone_stats stats;

	uma_get_zone_stats(zone, &stats);
	REQUIRE(constructed == SURVIVORS && stats.used == SURVIVORS);
	REQUIRE(stats.limit_items == SURVIVORS);
}

static void
blocks_of_other_shards_settle(void)
{
	enum {
		CPUS = 32
	};
	skip_with_larger_pages();
	const size_t before = held_bytes();
	size_t passes = 0;

	zone = uma_zcreate("shared", 200, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
	for (size_t cpu = 0; cpu < CPUS; cpu++) {
		uma_vcpu_bind(uma_vcpu_create(0));
		fill(COUNT / CPUS * cpu, COUNT / CPUS * (cpu + 1));
	}
	const size_t live = free_most();

	held_bytes();
	while (move_named() != 0)
		REQUIRE(++passes < 8);
	REQUIRE(held_bytes() - before < live * 5 / 4 + CPUS * 64 * KIB);
}

static void *
churn_and_move(void *start)
{
	size_t **own = start;
	struct random random = { (uint64_t)(own - blocks) + 1 };

	for (size_t step = 0; step < COUNT; step++) {
		size_t **slot = &own[random_below(&random, COUNT / 4)];

		REQUIRE(*slot == NULL || **slot == (size_t)(slot - blocks));
		if (*slot != NULL && step % 3 != 0) {
			uma_mfree(*slot);
			*slot = NULL;
		} else if (uma_should_move(*slot)) {
			*slot = uma_move(*slot);
		}
	}
	return NULL;
}

static void
threads_move_and_free_in_the_same_slabs(void)
{
	pthread_t threads[4];

	/* Neighbours go to different threads. */
	for (size_t i = 0; i < COUNT; i++)
		fill(i % 4 * (COUNT / 4) + i / 4, i % 4 * (COUNT / 4) + i / 4 + 1);
	for (size_t i = 0; i < LENGTH(threads); i++)
		REQUIRE(
		    pthread_create(&threads[i], NULL, churn_and_move, &blocks[COUNT / 4 * i]) == 0);
	for (size_t i = 0; i < LENGTH(threads); i++)
		REQUIRE(pthread_join(threads[i], NULL) == 0);
	for (size_t i = 0; i < COUNT; i++)
		uma_mfree(blocks[i]);
	REQUIRE(held_bytes() < 4 * MIB);
}

static void *
ask(void *item)
{
	return uma_zshould_move(zone, item) ? item : NULL;
}

static void
what_gains_nothing_is_not_named(void)
{
	void *large = uma_malloc(MIB), *answer = NULL;
	pthread_t thread;

	fill(0, SURVIVORS);
	REQUIRE(move_named() == 0);
	REQUIRE(!uma_should_move(NULL) && !uma_should_move(&answer) && !uma_should_move(large));
	REQUIRE(uma_move(NULL) == NULL && uma_move(large) == large);
	zone = uma_zcreate("kept", 200, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, UMA_ZONE_NOFREE);
	fill(0, COUNT);
	free_most();
	REQUIRE(move_named() == 0 && !uma_should_move(blocks[0]));
	/* From a thread that has no caches yet. */
	REQUIRE(pthread_create(&thread, NULL, ask, blocks[0]) == 0);
	REQUIRE(pthread_join(thread, &answer) == 0 && answer == NULL);
}

static void
a_move_keeps_alignment_and_survives_a_full_heap(void)
{
	char *block = uma_move(uma_aligned_alloc(4096, 100));

	REQUIRE((uintptr_t)block % 4096 == 0);
	memcpy(block, "kept", sizeof("kept"));
	while (uma_malloc(4096) != NULL)
		continue;
	REQUIRE(uma_move(block) == block && strcmp(block, "kept") == 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(one_pass_packs_the_heap, ""),
		POLICY_TEST(items_move_with_their_callbacks_and_limit, ""),
		POLICY_TEST(blocks_of_other_shards_settle, "cpus=32"),
		POLICY_TEST(threads_move_and_free_in_the_same_slabs, ""),
		POLICY_TEST(what_gains_nothing_is_not_named, ""),
		POLICY_TEST(a_move_keeps_alignment_and_survives_a_full_heap, "memory_limit=16M"),
	};

	return RUN_TESTS(tests);
}
