/*
 * policy_pressure_test.c: how buckets grow, and what each step of pressure takes from a zone.
 */
#include <uma/pressure.h>

#include "support/policy.h"
#include "zone/zone.h"

#define FREEBSD "policy=freebsd,fill_buckets=on,pressure_halve=on,pressure_no_buckets=off,cpus=24"
#define PROPOSAL FREEBSD ",pressure_trim=off"
#define SHRINK PROPOSAL ",pressure_purge_cpus=off"
#define DRAIN SHRINK ",pressure_shrink=off"
#define PURGE PROPOSAL ",pressure_shrink=off,pressure_purge_soon=on"
#define TRIM FREEBSD ",pressure_drain=off"
#define LIMIT ",memory_limit=16M"

#define CPUS 24
#define ITEM_BYTES 1024
#define START 16 /* The kernel's bucket size for such items. */
#define GROWN 30 /* A whole bucket of the next class. */
#define IN_CPUS (CPUS * 2 * GROWN)
#define IN_ZONE (CPUS * GROWN)
#define BLOCK_BYTES (64 * KIB)
#define MOST_BLOCKS 256 /* All of LIMIT. */

static uma_zone_t zone, block_zone;
static uma_vcpu_t cpus[CPUS];
static void *items[IN_CPUS + IN_ZONE], *blocks[MOST_BLOCKS];
static size_t block_count, callbacks;

static void
open_zone(void)
{
	zone = plain_zone("items", ITEM_BYTES);
	for (size_t i = 0; i < CPUS; i++)
		cpus[i] = new_cpu();
}

/* One CPU leaves a bucket in the zone, and another comes to fetch it. */
static void
pass_a_bucket(bool contended)
{
	uma_vcpu_t giver = new_cpu(), taker = new_cpu();
	uint32_t size = zone_named("items").bucket_size;

	/* Whole buckets are allocated and kept, so that no cache is left with an item. */
	take_turn(giver);
	allocate_each(zone, items, size, M_WAITOK);
	free_each(zone, items, size);
	take_turn(NULL);
	uma_vcpu_destroy(giver);
	(contended ? take_crowded_turn : take_turn)(taker);
	allocate_each(zone, items, size, M_WAITOK);
	take_turn(taker);
}

/* Buckets of GROWN: two full ones on each CPU, and one for each in the zone. */
static void
fill_caches(void)
{
	open_zone();
	for (unsigned i = START; i < GROWN; i++)
		pass_a_bucket(true);
	take_turn(NULL);
	allocate_each(zone, items, IN_CPUS + IN_ZONE, M_WAITOK);
	for (size_t i = 0; i < CPUS; i++) {
		take_turn(cpus[i]);
		free_each(zone, items + i * 3 * GROWN, 3 * GROWN);
	}
	take_turn(NULL);
}

#define assert_zone(size, in_cpus, in_zone)                           \
	(assert_int_equal(zone_named("items").bucket_size, size),     \
	    assert_int_equal(zone_named("items").cpu_items, in_cpus), \
	    assert_int_equal(zone_named("items").bucket_items, in_zone))

static void
contention_grows_buckets_by_one_and_misses_do_not(void)
{
	open_zone();
	for (unsigned i = 0; i < 10; i++)
		pass_a_bucket(false);
	assert_zone(START, 0, 0);
	for (unsigned i = 1; i <= 300; i++) {
		pass_a_bucket(true);
		assert_zone(START + i < 254 ? START + i : 254, 0, 0);
	}
	assert_int_equal(zone_named("items").zone_lock.contentions, 300);
}

static void
contention_grows_large_buckets_only_in_a_hurry_and_with_room(void)
{
	open_zone();
	this_thread.refills_rarely = true;
	for (unsigned i = 0; i < 100; i++)
		zone_grow_on_contention(zone);
	assert_zone(START, 0, 0);
	this_thread.refills_rarely = false;
	zone_grow_on_contention(zone);
	assert_zone(START + 1, 0, 0);
	zone_growth_suspended = true;
	zone_grow_on_contention(zone);
	assert_zone(START + 1, 0, 0);
}

/* The timer passes an unused zone by. */
static void
use_once_and_idle(void)
{
	uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
	uma_clock_step(20000);
}

static void
growth_by_contention_fades_without_demand(void)
{
	open_zone();
	for (unsigned i = 0; i < 100; i++)
		zone_grow_on_contention(zone);
	assert_zone(START + 100, 0, 0);
	use_once_and_idle();
	assert_zone(START, 0, 0);
}

static void
a_size_from_set_maxcache_does_not_fade(void)
{
	open_zone();
	uma_zone_set_maxcache(zone, 2 * 2 * CPUS * 100);
	use_once_and_idle();
	assert_zone(100, 0, 0);
}

static void
items_that_pass_from_cpu_to_cpu_count_once_in_the_working_set(void)
{
	zone = plain_zone("items", ITEM_BYTES);
	for (unsigned i = 0; i < 1000; i++) {
		uma_vcpu_t cpu = new_cpu();

		take_turn(cpu);
		allocate_each(zone, items, START, M_WAITOK);
		free_each(zone, items, START);
		take_turn(NULL);
		uma_vcpu_destroy(cpu);
	}
	assert_in_range(zone_named("items").domains[0].imax, START, 4 * START);
}

static void
items_that_overflow_in_each_burst_count_once_in_the_working_set(void)
{
	zone = plain_zone("items", 64);
	for (unsigned i = 0; i < 100; i++) {
		allocate_each(zone, items, LENGTH(items), M_WAITOK);
		free_each(zone, items, LENGTH(items));
	}
	assert_in_range(zone_named("items").domains[0].imax, 1, LENGTH(items));
}

static void
contention_grows_nothing(void)
{
	open_zone();
	pass_a_bucket(true);
	assert_int_equal(zone_named("items").zone_lock.contentions, 1);
	assert_zone(START, 0, 0);
}

static void
every_call_takes_the_keg_lock(void)
{
	open_zone();
	allocate_each(zone, items, 1, M_WAITOK);
	uint64_t before = zone_named("items").keg_lock.acquisitions;

	for (unsigned i = 0; i < 100; i++)
		uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
	assert_int_equal(zone_named("items").keg_lock.acquisitions - before, 200);
	assert_zone(0, 0, 0);
}

static void
drain_leaves_the_cpus_and_the_bucket_size(void)
{
	fill_caches();
	uma_pressure_apply(UMA_PRESSURE_LOW);
	assert_zone(GROWN, IN_CPUS, IN_ZONE);
	uma_pressure_apply(UMA_PRESSURE_CRITICAL);
	assert_zone(GROWN, IN_CPUS, 0);
	assert_int_equal(heap_now().cpu_purges, 0);
}

static void
purge_empties_the_cpus_at_every_event(void)
{
	fill_caches();
	uma_pressure_apply(UMA_PRESSURE_LOW);
	assert_zone(GROWN, IN_CPUS, IN_ZONE);
	uma_pressure_apply(UMA_PRESSURE_HIGH);
	assert_zone(GROWN, 0, 0);
	uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
	uma_pressure_apply(UMA_PRESSURE_HIGH);
	assert_zone(GROWN, 0, 0);
	assert_int_equal(heap_now().lowmem_events, 2);
	assert_int_equal(heap_now().cpu_purges, 2);
}

static void
shrink_halves_the_way_back_to_the_first_size(void)
{
	static const unsigned sizes[] = { 22, 19, 17, START, START };

	fill_caches();
	uma_pressure_apply(UMA_PRESSURE_LOW);
	assert_zone(GROWN - 1, IN_CPUS, IN_ZONE);
	for (size_t i = 0; i < LENGTH(sizes); i++) {
		uma_pressure_apply(UMA_PRESSURE_CRITICAL);
		assert_zone(sizes[i], IN_CPUS, 0);
	}
}

static void
proposal_purges_only_as_the_last_resort(void)
{
	fill_caches();
	uma_pressure_apply(UMA_PRESSURE_HIGH);
	assert_zone(23, IN_CPUS, 0);
	assert_int_equal(heap_now().cpu_purges, 0);
	uma_pressure_apply(UMA_PRESSURE_CRITICAL);
	assert_zone(19, 0, 0);
	assert_int_equal(heap_now().cpu_purges, 1);
}

static void
trim_keeps_a_working_set_that_decays_by_quarters(void)
{
	fill_caches();
	uma_pressure_apply(UMA_PRESSURE_HIGH);
	assert_zone(23, IN_CPUS, IN_ZONE);
	for (uint64_t estimate = zone_named("items").domains[0].wss; estimate > 0;) {
		uint64_t whole_buckets =
		    ((estimate = estimate * 3 / 4) + GROWN - 1) / GROWN * GROWN;

		uma_pressure_apply(UMA_PRESSURE_HIGH);
		assert_int_equal(zone_named("items").domains[0].wss, estimate);
		assert_int_equal(zone_named("items").bucket_items,
		    whole_buckets < IN_ZONE ? whole_buckets : IN_ZONE);
	}
	assert_zone(START, IN_CPUS, 0);
}

static void
idle_caches_stay(void)
{
	fill_caches();
	uma_clock_step(60000);
	assert_zone(GROWN, IN_CPUS, IN_ZONE);
}

static void
idle_caches_go(void)
{
	fill_caches();
	uma_clock_step(60000);
	assert_int_equal(zone_named("items").cpu_items, 0);
	assert_int_equal(zone_named("items").bucket_items, 0);
}

static void
give_up_a_block(void *arg, enum uma_pressure level)
{
	(void)arg;
	assert_true(level >= UMA_PRESSURE_HIGH);
	callbacks++;
	if (block_count > 0)
		uma_zfree(block_zone, blocks[--block_count]);
}

static void *
allocate_block(void)
{
	if (block_zone == NULL)
		block_zone = uma_zcreate("blocks", BLOCK_BYTES, NULL, NULL, NULL, NULL,
		    UMA_ALIGN_PTR, UMA_ZONE_NOBUCKET);
	return uma_zalloc(block_zone, M_NOWAIT);
}

static void
allocate_until_refused(void)
{
	for (void *block; (block = allocate_block()) != NULL;) {
		assert_in_range(block_count, 0, MOST_BLOCKS - 1);
		blocks[block_count++] = block;
	}
	assert_int_equal(zone_named("blocks").fails, 1);
	assert_true(heap_now().peak_resident_bytes <= heap_now().memory_limit);
}

static void
allocation_fails_while_idle_cpus_hold_free_items(void)
{
	fill_caches();
	allocate_until_refused();
	assert_int_equal(zone_named("items").cpu_items, IN_CPUS);
	assert_int_equal(zone_named("items").bucket_items, 0);
}

static void
allocation_fails_only_once_every_cache_is_empty(void)
{
	fill_caches();
	allocate_until_refused();
	assert_int_equal(zone_named("items").cpu_items, 0);
	assert_int_equal(zone_named("items").bucket_items, 0);
}

/* Returns once the callback has made room for `events` allocations. */
static void
live_off_the_callback(size_t events)
{
	fill_caches();
	assert_int_equal(uma_lowmem_register(give_up_a_block, NULL), 0);
	while (callbacks < events) {
		void *block = allocate_block();

		assert_non_null(block);
		assert_in_range(block_count, 0, MOST_BLOCKS - 1);
		blocks[block_count++] = block;
	}
	assert_int_equal(heap_now().lowmem_events, events);
}

static void
callback_that_makes_room_spares_the_cpus(void)
{
	live_off_the_callback(10);
	assert_zone(START, IN_CPUS, 0);
	assert_int_equal(heap_now().cpu_purges, 0);
}

static void
callback_that_makes_room_does_not_spare_the_cpus(void)
{
	live_off_the_callback(10);
	assert_zone(GROWN, 0, 0);
	/* The later purges found no cache in use. */
	assert_int_equal(heap_now().cpu_purges, 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(contention_grows_buckets_by_one_and_misses_do_not, FREEBSD),
		POLICY_TEST(contention_grows_large_buckets_only_in_a_hurry_and_with_room, ""),
		POLICY_TEST(growth_by_contention_fades_without_demand, ""),
		POLICY_TEST(a_size_from_set_maxcache_does_not_fade, "cpus=24"),
		POLICY_TEST(items_that_pass_from_cpu_to_cpu_count_once_in_the_working_set, ""),
		POLICY_TEST(items_that_overflow_in_each_burst_count_once_in_the_working_set,
		    "cached_buckets=1,bucket_max_items=62"),
		POLICY_TEST(contention_grows_nothing, FREEBSD ",grow_on_contention=off"),
		POLICY_TEST(every_call_takes_the_keg_lock, FREEBSD ",bucket_max_items=0"),
		POLICY_TEST(drain_leaves_the_cpus_and_the_bucket_size, DRAIN),
		POLICY_TEST(purge_empties_the_cpus_at_every_event, PURGE),
		POLICY_TEST(shrink_halves_the_way_back_to_the_first_size, SHRINK),
		POLICY_TEST(proposal_purges_only_as_the_last_resort, PROPOSAL),
		POLICY_TEST(trim_keeps_a_working_set_that_decays_by_quarters, TRIM),
		POLICY_TEST(idle_caches_stay, FREEBSD),
		POLICY_TEST(idle_caches_go, FREEBSD ",release_idle=on"),
		POLICY_TEST(allocation_fails_while_idle_cpus_hold_free_items, DRAIN LIMIT),
		POLICY_TEST(allocation_fails_while_idle_cpus_hold_free_items, SHRINK LIMIT),
		POLICY_TEST(allocation_fails_only_once_every_cache_is_empty, PURGE LIMIT),
		POLICY_TEST(allocation_fails_only_once_every_cache_is_empty, PROPOSAL LIMIT),
		POLICY_TEST(allocation_fails_only_once_every_cache_is_empty, "cpus=24" LIMIT),
		POLICY_TEST(callback_that_makes_room_spares_the_cpus, PROPOSAL LIMIT),
		POLICY_TEST(callback_that_makes_room_does_not_spare_the_cpus, PURGE LIMIT),
	};

	return RUN_TESTS(tests);
}
