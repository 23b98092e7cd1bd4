/*
 * shard_test.c: on a large machine no lock of a zone serves more than one group of CPUs, a CPU with
 * a large heap gets shards of its own, and no item is out of any CPU's reach for that.
 */
#include <uma/conf.h>

#include "pool/affinity.h"
#include "support/policy.h"
#include "support/thread.h"

#define GROUP 8
#define CPUS (8 * GROUP)
#define LARGE_MACHINE "cpus=64"
#define LIVE 64
#define ITEM_BYTES (64 * KIB)

static uma_vcpu_t cpus[CPUS];
static void *items[CPUS][LIVE];

static uma_zone_t
open_zone(size_t size)
{
	for (size_t i = 0; i < CPUS; i++)
		cpus[i] = new_cpu();
	return plain_zone("items", size);
}

/* How many of the zone's and the keg's acquisitions fall on the one busiest lock, in percent. */
static uint64_t
busiest_share_in_bursts(void)
{
	uma_zone_t zone = open_zone(ITEM_BYTES);

	for (size_t round = 0; round < 32; round++) {
		for (size_t i = 0; i < CPUS; i++) {
			take_turn(cpus[i]);
			allocate_each(zone, items[i], LIVE / 2, M_WAITOK);
			free_each(zone, items[i], LIVE / 2);
		}
	}
	struct uma_zone_stats stats = zone_named("items");

	return 100 * heap_now().busiest_shard_lock.acquisitions /
	    (stats.zone_lock.acquisitions + stats.keg_lock.acquisitions);
}

static void
each_group_has_locks_of_its_own(void)
{
	assert_in_range(busiest_share_in_bursts(), 1, 2 * 100 * GROUP / CPUS);
}

static void
all_cpus_share_one_lock(void)
{
	assert_in_range(busiest_share_in_bursts(), 50, 100);
}

/* What one group freed serves another, which may make no slab. */
static void
hand_over(int request)
{
	uma_zone_t zone = open_zone(64);
	void *pin;

	take_turn(cpus[CPUS / 2]);
	allocate_each(zone, &pin, 1, M_WAITOK);
	allocate_each(zone, items[0], LIVE, M_WAITOK);
	free_each(zone, items[0], LIVE);
	take_turn(cpus[GROUP]);
	uma_vcpu_destroy(cpus[CPUS / 2]);
	if (request != 0)
		uma_zone_reclaim(zone, request);
	struct uma_zone_stats before = zone_named("items");

	assert_int_equal(before.bucket_items == 0, request != 0);
	assert_in_range(before.free, LIVE, SIZE_MAX);
	for (size_t i = 0; i < before.free; i++)
		assert_non_null(uma_zalloc(zone, M_NOWAIT | M_NOVM));
	assert_null(uma_zalloc(zone, M_NOWAIT | M_NOVM));
}

static void
another_groups_buckets_are_used_before_the_zone_grows(void)
{
	hand_over(0);
}

static void
so_are_its_slabs(void)
{
	hand_over(UMA_RECLAIM_DRAIN);
}

#define HEAP_ITEMS (4 * MIB / 64)
static void *heaps[2][HEAP_ITEMS];

/* Two CPUs of one group each build a heap, and the first frees most of its own. */
static uma_zone_t
thin_one_of_two_heaps(bool comes_back)
{
	uma_zone_t zone = open_zone(64);

	for (size_t i = 2; i-- > 0;) {
		take_turn(cpus[i]);
		allocate_each(zone, heaps[i], HEAP_ITEMS, M_WAITOK);
	}
	for (size_t i = 0; i < HEAP_ITEMS; i++)
		if (i % 8 != 0)
			uma_zfree(zone, heaps[0][i]);
	if (comes_back)
		allocate_each(zone, heaps[0], HEAP_ITEMS * 9 / 16, M_WAITOK);
	take_turn(cpus[1]);
	return zone;
}

/* By the second CPU, for a quarter of a heap. */
static uint64_t
pages_added(uma_zone_t zone, int flags)
{
	uint64_t before = zone_named("items").pages;

	allocate_each(zone, heaps[1], HEAP_ITEMS / 4, flags);
	return zone_named("items").pages - before;
}

static void
a_cpu_that_reuses_a_large_heap_keeps_its_slabs_to_itself(void)
{
	assert_int_not_equal(pages_added(thin_one_of_two_heaps(true), M_WAITOK), 0);
}

static void
but_not_once_it_has_paused(void)
{
	uma_zone_t zone = thin_one_of_two_heaps(true);

	uma_clock_step(100);
	assert_int_equal(pages_added(zone, M_WAITOK), 0);
}

static void
nor_if_it_never_came_back(void)
{
	assert_int_equal(pages_added(thin_one_of_two_heaps(false), M_WAITOK), 0);
}

static void
nor_when_there_is_no_other_memory(void)
{
	uma_zone_t zone = thin_one_of_two_heaps(true);

	assert_int_equal(uma_conf_set("memory_limit=1M", NULL), 0);
	assert_int_equal(pages_added(zone, M_NOWAIT), 0);
}

struct visit {
	uma_zone_t zone;
	size_t kept_items;
	bool was_private;
};

static void *
allocate_and_leave(void *arg)
{
	struct visit *visit = arg;

	allocate_each(visit->zone, heaps[0], visit->kept_items, M_WAITOK);
	visit->was_private = affinity.is_private;
	return NULL;
}

static bool
new_thread_turns_private(uma_zone_t zone, size_t kept_items)
{
	struct visit visit = { .zone = zone, .kept_items = kept_items };

	join_thread(start_thread(allocate_and_leave, &visit));
	return visit.was_private;
}

/* They all get the same virtual CPU, whose count of items held goes on rising. */
static void
small_threads_inherit_no_privacy_from_earlier_ones(void)
{
	uma_zone_t zone = plain_zone("items", 64);

	assert_true(new_thread_turns_private(zone, HEAP_ITEMS));
	for (size_t i = 0; i < 64; i++)
		assert_false(new_thread_turns_private(zone, HEAP_ITEMS / 32));
}

static void
maxcache_bounds_all_groups_together(void)
{
	uma_zone_t zone = open_zone(64);

	uma_zone_set_maxcache(zone, 8 * CPUS);
	for (size_t i = 0; i < CPUS; i++) {
		take_turn(cpus[i]);
		allocate_each(zone, items[i], LIVE, M_WAITOK);
	}
	for (size_t i = 0; i < CPUS; i++) {
		take_turn(cpus[i]);
		free_each(zone, items[i], LIVE);
	}
	struct uma_zone_stats stats = zone_named("items");

	assert_in_range(stats.bucket_items, 1, 8 * CPUS - stats.cpu_items);
}

static void
a_destroyed_zone_leaves_no_shard_behind(void)
{
	uint64_t halfway = 0;

	uma_zdestroy(open_zone(64));
	for (size_t round = 0; round < 400; round++) {
		uma_zone_t zone = plain_zone("items", 64);

		for (size_t i = 0; i < CPUS; i += GROUP) {
			take_turn(cpus[i]);
			uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
		}
		uma_zdestroy(zone);
		if (round == 200)
			halfway = heap_now().metadata_bytes;
	}
	assert_in_range(heap_now().metadata_bytes, 0, halfway + 2 * heap_now().page_size);
}

static void
contention_cannot_give_cpus_many_empty_buckets(void)
{
	open_zone(64);
	struct uma_zone_stats buckets = zone_named("1024 Bucket");

	assert_in_range(buckets.bucket_size_max * buckets.size, 1, 32 * KIB);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(each_group_has_locks_of_its_own, LARGE_MACHINE),
		POLICY_TEST(all_cpus_share_one_lock, LARGE_MACHINE ",split_locks=off"),
		POLICY_TEST(all_cpus_share_one_lock, "cpus=8"),
		POLICY_TEST(another_groups_buckets_are_used_before_the_zone_grows, LARGE_MACHINE),
		POLICY_TEST(so_are_its_slabs, LARGE_MACHINE),
		POLICY_TEST(a_cpu_that_reuses_a_large_heap_keeps_its_slabs_to_itself, "cpus=2"),
		POLICY_TEST(but_not_once_it_has_paused, "cpus=2"),
		POLICY_TEST(nor_if_it_never_came_back, "cpus=2"),
		POLICY_TEST(nor_when_there_is_no_other_memory, "cpus=2"),
		POLICY_TEST(small_threads_inherit_no_privacy_from_earlier_ones, "cpus=2"),
		POLICY_TEST(maxcache_bounds_all_groups_together, LARGE_MACHINE),
		POLICY_TEST(contention_cannot_give_cpus_many_empty_buckets, LARGE_MACHINE),
		POLICY_TEST(a_destroyed_zone_leaves_no_shard_behind, LARGE_MACHINE),
	};

	return RUN_TESTS(tests);
}
