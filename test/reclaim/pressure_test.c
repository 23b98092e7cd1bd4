/*
 * pressure_test.c: what the allocator does as a mock cgroup fills up, or as tasks stall.
 */
#include <uma/policy.h>
#include <uma/pressure.h>
#include <unistd.h>

#include "support/heap.h"
#include "support/mockfs.h"

/* Or else time alone would empty the caches. */
#define STILL MOCKED "release_idle=off,"

#define LIMIT GIB
#define AMPLE (LIMIT / 2)
#define LOW (LIMIT / 10)
#define HIGH (LIMIT / 20)
#define CRITICAL (LIMIT / 100)
#define TICK_MS 2000

static struct mockfs *fs;
static uma_zone_t zone;
static unsigned calls[UMA_PRESSURE_CRITICAL + 1];

static void
remove_files(void)
{
	mockfs_destroy(fs);
}

static void
make_files(void)
{
	fs = mockfs_create();
	assert_int_equal(chdir(fs->root), 0);
	assert_int_equal(atexit(remove_files), 0);
	mockfs_join_v2(fs, "/pod/app");
}

static void
set_group(const char *dir, struct mockfs_memory memory)
{
	if (fs == NULL)
		make_files();
	mockfs_memory_v2(fs, dir, memory);
}

static void
set_room(size_t room)
{
	set_group(
	    MOCKFS_V2 "/pod/app", (struct mockfs_memory){ .limit = LIMIT, .anon = LIMIT - room });
}

static enum uma_pressure
tick(void)
{
	uma_clock_step(TICK_MS);
	return uma_pressure_level();
}

static enum uma_pressure
tick_with_room(size_t room)
{
	set_room(room);
	return tick();
}

static void
traffic(void)
{
	static void *items[4096];

	for (unsigned round = 0; round < 20; round++) {
		allocate_each(zone, items, LENGTH(items), M_WAITOK);
		free_each(zone, items, LENGTH(items));
	}
}

/* Grown buckets, items in a CPU's cache and in the zone's, and free pages in the pool. */
static struct uma_zone_stats
warm_up(void)
{
	set_room(AMPLE);
	zone = plain_zone("items", 256);
	traffic();
	churn(8 * MIB, MIB);
	struct uma_zone_stats stats = zone_named("items");

	assert_true(stats.bucket_size > stats.bucket_size_min);
	assert_true(stats.cpu_items > 0 && stats.bucket_items > 0);
	assert_true(heap_now().pool_free_bytes >= 4 * MIB);
	return stats;
}

static struct uma_policy
policy(void)
{
	struct uma_policy policy;

	uma_zone_get_policy(zone, &policy);
	return policy;
}

static void
level_follows_the_room_both_ways(void)
{
	assert_int_equal(tick_with_room(AMPLE), UMA_PRESSURE_NONE);
	assert_int_equal(tick_with_room(LOW), UMA_PRESSURE_LOW);
	assert_int_equal(tick_with_room(HIGH), UMA_PRESSURE_HIGH);
	assert_int_equal(tick_with_room(CRITICAL), UMA_PRESSURE_CRITICAL);
	assert_int_equal(tick_with_room(LOW), UMA_PRESSURE_LOW);
	assert_int_equal(tick_with_room(AMPLE), UMA_PRESSURE_NONE);
}

static void
nothing_is_watched(void)
{
	assert_int_equal(tick_with_room(CRITICAL), UMA_PRESSURE_NONE);
}

static void
v1_limit_counts_and_its_page_cache_does_not(void)
{
	make_files();
	mockfs_join_v1(fs, "/app");
	mockfs_memory_v1(fs, MOCKFS_V1 "/app",
	    (struct mockfs_memory){ .limit = LIMIT, .anon = AMPLE, .inactive_file = AMPLE });
	assert_int_equal(tick(), UMA_PRESSURE_NONE);
	mockfs_memory_v1(fs, MOCKFS_V1 "/app",
	    (struct mockfs_memory){ .inherited_limit = LIMIT, .anon = LIMIT - HIGH });
	assert_int_equal(tick(), UMA_PRESSURE_HIGH);
}

static void
v2_page_cache_is_no_pressure_and_tmpfs_is(void)
{
	set_group(MOCKFS_V2 "/pod/app",
	    (struct mockfs_memory){ .limit = LIMIT, .active_file = AMPLE, .inactive_file = AMPLE });
	assert_int_equal(tick(), UMA_PRESSURE_NONE);
	set_group(MOCKFS_V2 "/pod/app", (struct mockfs_memory){ .limit = LIMIT, .tmpfs = LIMIT });
	assert_int_equal(tick(), UMA_PRESSURE_CRITICAL);
}

static void
an_ancestors_memory_high_counts(void)
{
	assert_int_equal(tick_with_room(AMPLE), UMA_PRESSURE_NONE);
	set_group(MOCKFS_V2 "/pod", (struct mockfs_memory){ .high = LIMIT, .anon = LIMIT - LOW });
	assert_int_equal(tick(), UMA_PRESSURE_LOW);
}

static void
a_move_to_another_group_is_followed(void)
{
	assert_int_equal(tick_with_room(AMPLE), UMA_PRESSURE_NONE);
	mockfs_join_v2(fs, "/other");
	set_group(MOCKFS_V2 "/other", (struct mockfs_memory){ .limit = LIMIT, .anon = LIMIT });
	uma_clock_step(30000);
	assert_int_equal(uma_pressure_level(), UMA_PRESSURE_CRITICAL);
}

static void
level_follows_the_share_of_time_stalled(void)
{
	static const struct {
		unsigned percent;
		enum uma_pressure level;
	} steps[] = { { 90, UMA_PRESSURE_NONE } /* Before the first look. */,
		{ 1, UMA_PRESSURE_NONE }, { 5, UMA_PRESSURE_LOW }, { 20, UMA_PRESSURE_HIGH },
		{ 50, UMA_PRESSURE_CRITICAL }, { 0, UMA_PRESSURE_NONE } };
	uint64_t total_us = 0;

	make_files();
	for (size_t i = 0; i < LENGTH(steps); i++) {
		total_us += steps[i].percent * TICK_MS * 10;
		mockfs_pressure(fs, MOCKFS_V2 "/pod/app/memory.pressure", total_us);
		assert_int_equal(tick(), steps[i].level);
	}
	assert_int_equal(heap_now().lowmem_events, 3);
}

static void
stall_level_ends_when_the_file_goes(void)
{
	make_files();
	mockfs_pressure(fs, MOCKFS_HOST_PRESSURE, 0);
	tick();
	mockfs_pressure(fs, MOCKFS_HOST_PRESSURE, TICK_MS * 1000);
	assert_int_equal(tick(), UMA_PRESSURE_CRITICAL);
	assert_int_equal(unlink("." MOCKFS_HOST_PRESSURE), 0);
	assert_int_equal(tick(), UMA_PRESSURE_NONE);
}

/* Each of these runs with its step's switch on, and off. */
static void
low_pressure_trims(void)
{
	uint64_t before = warm_up().bucket_items;

	set_room(LOW);
	uma_clock_step(8 * TICK_MS);
	assert_int_equal(zone_named("items").bucket_items < before, policy().pressure_trim);
	assert_true(zone_named("items").cpu_items > 0);
}

static void
low_pressure_shrinks_buckets(void)
{
	uint32_t before = warm_up().bucket_size;

	tick_with_room(LOW);
	assert_int_equal(zone_named("items").bucket_size, before - policy().pressure_shrink);
}

static void
low_pressure_releases_pages(void)
{
	warm_up();
	tick_with_room(LOW);
	assert_int_equal(heap_now().pool_free_bytes == 0, policy().pressure_release);
}

static void
high_pressure_drains_bucket_caches(void)
{
	uint64_t before = warm_up().cpu_items;

	tick_with_room(HIGH);
	assert_int_equal(zone_named("items").bucket_items == 0, policy().pressure_drain);
	assert_int_equal(zone_named("items").cpu_items, policy().pressure_purge_soon ? 0 : before);
}

static void
critical_pressure_purges_cpus(void)
{
	warm_up();
	tick_with_room(CRITICAL);
	assert_int_equal(zone_named("items").cpu_items == 0, policy().pressure_purge_cpus);
}

static void
buckets_grow_again_only_when_room_returns(void)
{
	uint32_t grown = warm_up().bucket_size;

	tick_with_room(CRITICAL);
	uint32_t shrunk = zone_named("items").bucket_size;

	traffic();
	assert_in_range(zone_named("items").bucket_size, 1, shrunk);
	assert_true(shrunk < grown);
	tick_with_room(AMPLE);
	traffic();
	assert_true(zone_named("items").bucket_size >= grown);
}

static void
count_call(void *arg, enum uma_pressure level)
{
	calls[level]++;
	if (arg != NULL)
		set_room(AMPLE);
}

static void
escalation_goes_on_while_room_is_short(void)
{
	warm_up();
	uma_lowmem_register(count_call, NULL);
	tick_with_room(CRITICAL);
	assert_int_equal(calls[UMA_PRESSURE_LOW], 0);
	assert_int_equal(calls[UMA_PRESSURE_HIGH], 1);
	assert_int_equal(calls[UMA_PRESSURE_CRITICAL], 1);
}

static void
escalation_stops_at_the_step_that_makes_room(void)
{
	warm_up();
	uma_lowmem_register(count_call, fs);
	assert_int_equal(tick_with_room(CRITICAL), UMA_PRESSURE_NONE);
	assert_int_equal(calls[UMA_PRESSURE_HIGH], 1);
	assert_int_equal(heap_now().cpu_purges, 0);
}

static void
a_request_that_would_fill_the_group_reclaims_first(void)
{
	warm_up();
	assert_non_null(uma_malloc(AMPLE));
	assert_int_equal(uma_pressure_level(), UMA_PRESSURE_CRITICAL);
	assert_int_equal(zone_named("items").free, 0);
	assert_in_range(heap_now().peak_resident_bytes, AMPLE, AMPLE + 4 * MIB);
}

/* The clock stands still, so only growth can prompt a look. */
static void
growth_meets_every_level_before_the_limit(void)
{
	const size_t limit = 128 * MIB;
	bool met[UMA_PRESSURE_CRITICAL + 1] = { false };

	for (size_t used = 0; used < limit; used = heap_now().resident_bytes) {
		set_group(
		    MOCKFS_V2 "/pod/app", (struct mockfs_memory){ .limit = limit, .anon = used });
		assert_non_null(uma_malloc(MIB / 2));
		met[uma_pressure_level()] = true;
	}
	for (size_t level = 0; level < LENGTH(met); level++)
		assert_true(met[level]);
}

static void
a_full_group_never_makes_malloc_fail(void)
{
	set_group(MOCKFS_V2 "/pod/app", (struct mockfs_memory){ .limit = MIB, .anon = 2 * MIB });
	churn(32 * MIB, MIXED_SIZES);
	churn(32 * MIB, MIB);
	assert_int_equal(uma_pressure_level(), UMA_PRESSURE_CRITICAL);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(level_follows_the_room_both_ways, MOCKED),
		POLICY_TEST(nothing_is_watched, MOCKED "watch_pressure=off"),
		POLICY_TEST(v1_limit_counts_and_its_page_cache_does_not, MOCKED),
		POLICY_TEST(v2_page_cache_is_no_pressure_and_tmpfs_is, MOCKED),
		POLICY_TEST(an_ancestors_memory_high_counts, MOCKED),
		POLICY_TEST(a_move_to_another_group_is_followed, MOCKED),
		POLICY_TEST(level_follows_the_share_of_time_stalled, MOCKED),
		POLICY_TEST(stall_level_ends_when_the_file_goes, MOCKED),
		POLICY_TEST(low_pressure_trims, STILL),
		POLICY_TEST(low_pressure_trims, STILL "pressure_trim=off"),
		POLICY_TEST(low_pressure_shrinks_buckets, STILL),
		POLICY_TEST(low_pressure_shrinks_buckets, STILL "pressure_shrink=off"),
		POLICY_TEST(low_pressure_releases_pages, STILL),
		POLICY_TEST(low_pressure_releases_pages, STILL "pressure_release=off"),
		POLICY_TEST(high_pressure_drains_bucket_caches, STILL),
		POLICY_TEST(high_pressure_drains_bucket_caches, STILL "pressure_drain=off"),
		POLICY_TEST(high_pressure_drains_bucket_caches, STILL "pressure_purge_soon=on"),
		POLICY_TEST(critical_pressure_purges_cpus, STILL),
		POLICY_TEST(critical_pressure_purges_cpus, STILL "pressure_purge_cpus=off"),
		POLICY_TEST(buckets_grow_again_only_when_room_returns, STILL),
		POLICY_TEST(escalation_goes_on_while_room_is_short, STILL),
		POLICY_TEST(escalation_stops_at_the_step_that_makes_room, STILL),
		POLICY_TEST(a_request_that_would_fill_the_group_reclaims_first, STILL),
		POLICY_TEST(growth_meets_every_level_before_the_limit, MOCKED),
		POLICY_TEST(a_full_group_never_makes_malloc_fail, MOCKED),
	};

	return RUN_TESTS(tests);
}
