/*
 * shard_test.c: on a large machine no lock of a zone serves more than one group of CPUs, and no
 * item is out of any CPU's reach for that.
 */
#include <uma/conf.h>

#include "keg/shard.h"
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
		POLICY_TEST(maxcache_bounds_all_groups_together, LARGE_MACHINE),
		POLICY_TEST(contention_cannot_give_cpus_many_empty_buckets, LARGE_MACHINE),
		POLICY_TEST(a_destroyed_zone_leaves_no_shard_behind, LARGE_MACHINE),
	};

	return RUN_TESTS(tests);
}
