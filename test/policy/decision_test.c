/*
 * decision_test.c: the decisions of src/policy, as tables of cases. No heap is involved.
 */
#include <string.h>
#include <uma/uma.h>

#include "conf/conf.h"
#include "support/test.h"

#define FREEBSD "policy=freebsd"
#define EXPECT(answer, wanted) expect(i, answer, wanted)

static void
expect(size_t index, size_t answer, size_t wanted)
{
	if (answer != wanted)
		fail_msg("case %zu gave %zu, not %zu", index, answer, wanted);
}

static const struct conf *
conf_with(const char *settings)
{
	static struct conf parsed;

	parsed = conf;
	assert_true(conf_parse(&parsed, settings, CONF_PROCESS, NULL));
	return &parsed;
}

static const struct policy *
with(const char *settings)
{
	return &conf_with(settings)->policy;
}

static void
first_sizes(NO_STATE)
{
	static const struct {
		const char *settings;
		size_t item_bytes;
		uint32_t flags;
		size_t size, most;
	} cases[] = {
		{ "", 64, 0, 254, 1022 },
		{ "", 4096, 0, 2, 128 },
		{ "", MIB, 0, 1, 1 },
		{ "", 4096, UMA_ZONE_MAXBUCKET, 254, 254 },
		{ "", 64, UMA_ZONE_NOBUCKET, 0, 0 },
		{ "bucket_start_bytes=2K", 64, 0, 30, 1022 },
		{ "bucket_max_items=10", 64, 0, 10, 10 },
		{ FREEBSD, MIB, 0, 1, 254 },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		const struct bucket_sizes sizes = policy_first_sizes(
		    with(cases[i].settings), cases[i].item_bytes, cases[i].flags);

		EXPECT(sizes.size, cases[i].size);
		EXPECT(sizes.most, cases[i].most);
	}
}

static void
growth(NO_STATE)
{
	static const struct {
		const char *settings;
		size_t size;
		bool refills_rarely, under_pressure;
		size_t budget, after_contention, after_traffic;
	} cases[] = {
		{ "", 16, false, false, MIB, 17, 30 },
		{ "", 100, false, false, MIB, 100, 100 },
		{ "", 70, false, false, MIB, 71, 100 },
		{ "", 16, false, false, 14 * KIB - 1, 17, 16 },
		{ "", 16, true, false, MIB, 16, 16 },
		{ "", 8, true, false, MIB, 9, 16 },
		{ "", 16, false, true, MIB, 16, 16 },
		{ "pressure_shrink=off", 16, false, true, MIB, 17, 30 },
		{ "pace_growth=off", 16, true, false, MIB, 17, 30 },
		{ "grow_on_contention=off", 16, false, false, MIB, 16, 30 },
		{ "grow_on_traffic=off", 16, true, true, MIB, 17, 16 },
		{ "pace_growth=on,grow_on_traffic=off", 16, true, false, MIB, 16, 16 },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		const struct policy *policy = with(cases[i].settings);
		const struct bucket_sizes sizes = { 4, cases[i].size, 100, KIB, false,
			cases[i].refills_rarely, cases[i].under_pressure };

		EXPECT(policy_size_after_contention(policy, &sizes), cases[i].after_contention);
		EXPECT(policy_size_after_traffic(policy, &sizes, cases[i].budget),
		    cases[i].after_traffic);
	}
}

static void
sizes_for_one_cpu(NO_STATE)
{
	static const struct {
		const char *settings;
		bool has_grown, under_pressure;
		size_t count, import, empty;
	} cases[] = {
		{ "", false, false, 0, 16, 16 },
		{ "", true, false, 0, 4, 4 },
		{ "", true, false, 4, 4, 8 },
		{ "", true, false, 32, 8, 16 },
		{ "", true, false, 10000, 62, 16 },
		{ "", true, true, 10000, 16, 16 },
		{ "ramp_imports=off", true, false, 10000, 16, 16 },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		const struct bucket_sizes sizes = { 4, 16, 100, KIB, cases[i].has_grown, false,
			cases[i].under_pressure };

		EXPECT(policy_import_size(with(cases[i].settings), &sizes, cases[i].count),
		    cases[i].import);
		EXPECT(policy_empty_size(&sizes, cases[i].count), cases[i].empty);
	}
}

static void
pace(NO_STATE)
{
	static const uint64_t cases[][3] = { { 511, 0, true }, { 512, 80, false },
		{ 512, 81, true } };

	for (size_t i = 0; i < LENGTH(cases); i++)
		EXPECT(policy_refills_are_rare(cases[i][0], cases[i][1]), cases[i][2]);
}

static void
admission(NO_STATE)
{
	static const struct {
		const char *settings;
		struct cache_load load;
		bool admits;
	} cases[] = {
		{ "", { 2048, 47, KIB, 0, 1, 1 }, true },
		{ "", { 2049, 47, KIB, 0, 1, 1 }, false },
		{ "", { 100, 48, KIB, 0, 1, 1 }, false },
		{ "", { 4096, 95, KIB, 0, 2, 1 }, true },
		{ "", { 9000, 900, KIB, 9000, 1, 1 }, true },
		{ FREEBSD, { 9000, 900, KIB, 0, 1, 1 }, true },
	};

	for (size_t i = 0; i < LENGTH(cases); i++)
		EXPECT(policy_admits(with(cases[i].settings), &cases[i].load), cases[i].admits);
}

static void
refusal(NO_STATE)
{
	static const struct {
		const char *settings;
		size_t item_bytes;
		bool earns;
	} cases[] = {
		{ "", KIB, true },
		{ "", 64, false },
		{ "earn_cache=off", KIB, false },
	};

	for (size_t i = 0; i < LENGTH(cases); i++)
		EXPECT(policy_earns_cache(with(cases[i].settings), cases[i].item_bytes),
		    cases[i].earns);
}

static void
levels(NO_STATE)
{
	/* The room in 1024 bytes, the stalls in a second, and the level of either. */
	static const uint64_t cases[][3] = { { 128, 20000, UMA_PRESSURE_NONE },
		{ 127, 20001, UMA_PRESSURE_LOW }, { 64, 100000, UMA_PRESSURE_LOW },
		{ 63, 100001, UMA_PRESSURE_HIGH }, { 31, 300001, UMA_PRESSURE_CRITICAL },
		{ 0, 1000000, UMA_PRESSURE_CRITICAL } };

	for (size_t i = 0; i < LENGTH(cases); i++) {
		EXPECT(policy_level_for_room(cases[i][0], 1024), cases[i][2]);
		EXPECT(policy_level_for_stalls(cases[i][1], 1000), cases[i][2]);
	}
}

static void
pressure_steps(NO_STATE)
{
	enum {
		MILD = STEP_SHRINK | STEP_TRIM,
		HARD = STEP_HALVE | STEP_TRIM
	};
	static const struct {
		const char *settings;
		enum uma_pressure level;
		unsigned steps;
	} cases[] = {
		{ "", UMA_PRESSURE_NONE, 0 },
		{ "", UMA_PRESSURE_LOW, MILD },
		{ "", UMA_PRESSURE_HIGH, HARD | STEP_DRAIN },
		{ "", UMA_PRESSURE_CRITICAL, HARD | STEP_DRAIN | STEP_PURGE_CPUS },
		{ "pressure_purge_soon=on,pressure_drain=off", UMA_PRESSURE_HIGH,
		    HARD | STEP_PURGE_CPUS },
		{ "pressure_purge_soon=on,pressure_purge_cpus=off", UMA_PRESSURE_CRITICAL,
		    HARD | STEP_DRAIN },
		{ FREEBSD, UMA_PRESSURE_HIGH, MILD | STEP_DRAIN },
		{ FREEBSD, UMA_PRESSURE_CRITICAL,
		    MILD | STEP_HALVE | STEP_DRAIN | STEP_PURGE_CPUS },
		{ FREEBSD ",pressure_purge_cpus=off", UMA_PRESSURE_CRITICAL, MILD | STEP_DRAIN },
		{ "pressure_trim=off,pressure_shrink=off", UMA_PRESSURE_LOW, 0 },
	};

	for (size_t i = 0; i < LENGTH(cases); i++)
		EXPECT(
		    policy_pressure_steps(with(cases[i].settings), cases[i].level), cases[i].steps);
}

static void
trims(NO_STATE)
{
	assert_true(policy_trim_is_due(&conf_with("")->heap, 640000));
	assert_false(policy_trim_is_due(&conf_with("")->heap, 640001));
	assert_true(policy_trim_is_due(&conf_with("thin_trims=off")->heap, 640001));
}

static void
steals(NO_STATE)
{
	/* The bytes in so many caches, the heap, and the answer. */
	static const size_t cases[][4] = { { 9 * MIB, 10, 100 * MIB, true },
		{ 8 * MIB, 10, 10 * MIB, false }, { 9 * MIB, 10, GIB, false },
		{ 9 * MIB, 2000, 100 * MIB, false } };

	for (size_t i = 0; i < LENGTH(cases); i++)
		EXPECT(policy_steals(cases[i][0], cases[i][1], cases[i][2]), cases[i][3]);
}

static void
grown_sizes(NO_STATE)
{
	/* From 800 bytes: the new size, the room, and the answer. */
	static const size_t cases[][3] = { { 880, MIB, 990 }, { 901, MIB, 901 }, { 800, MIB, 800 },
		{ 880, 16 * (size_t)880, 880 } };

	for (size_t i = 0; i < LENGTH(cases); i++)
		EXPECT(policy_grown_size(&conf_with("")->heap, 800, cases[i][0], cases[i][1]),
		    cases[i][2]);
}

static void
stakes(NO_STATE)
{
	/* Bytes, stake, whether there is a sample, and the answer with 16 MiB of credit. */
	const size_t cases[][4] = { { 16 * MIB + 1, 0, true, BET_REFUSED },
		{ 16 * MIB, 0, true, BET_PLACED }, { 16 * MIB, 0, false, BET_NEEDS_SAMPLE },
		{ 4 * MIB, 0, false, BET_PLACED }, { MIB, 8 * MIB, false, BET_PLACED },
		{ KIB, 8 * MIB - 1, false, BET_PLACED }, { KIB, 8 * MIB, false, BET_REFUSED },
		{ KIB, 8 * MIB, true, BET_PLACED } };

	for (size_t i = 0; i < LENGTH(cases); i++)
		EXPECT(policy_bet(cases[i][0], 16 * MIB, cases[i][1], cases[i][2]), cases[i][3]);
}

static void
growth_budget(NO_STATE)
{
	/* MiB of keep_free, of heap, and of budget. */
	const size_t cases[][3] = { { 30, 0, 1 }, { 30, 16, 2 }, { 30, 1000, 10 }, { 0, 1000, 0 } };

	for (size_t i = 0; i < LENGTH(cases); i++)
		EXPECT(
		    policy_growth_budget(cases[i][0] * MIB, cases[i][1] * MIB), cases[i][2] * MIB);
}

static void
bound_for_each_cpu(NO_STATE)
{
	/* Buckets cached, CPUs running, and whether another is admitted. */
	const size_t cases[][3] = { { 1, 0, true }, { 2, 1, false }, { 2, 2, true },
		{ 47, 100, true }, { 48, 100, false } };
	const struct policy policy = { .cached_buckets = 48, .cached_per_cpu = 2 };

	for (size_t i = 0; i < LENGTH(cases); i++)
		EXPECT(
		    policy_admits(&policy,
			&(struct cache_load){
			    .items = 1, .buckets = cases[i][0], .groups = 1, .cpus = cases[i][1] }),
		    cases[i][2]);
}

static void
small_classes_cache_few_buckets(NO_STATE)
{
	const struct {
		const char *settings;
		size_t item_bytes, buckets;
	} cases[] = { { "", 64, 2 }, { "", KIB, 0 }, { "cached_buckets=9", 64, 9 },
		{ "malloc_cached_buckets=5,cached_buckets=9", 64, 5 },
		{ "policy=freebsd", 64, 0 } };

	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct conf parsed = conf;

		assert_true(conf_parse(&parsed, cases[i].settings, CONF_PROCESS, NULL));
		EXPECT(policy_for_class(parsed.policy, &parsed.heap, cases[i].item_bytes)
			   .cached_per_cpu,
		    cases[i].buckets);
	}
}

static void
free_memory_that_is_kept(NO_STATE)
{
	/* MiB held and of room, and how many must go. */
	const size_t cases[][3] = { { 0, 28, 0 }, { 27, 28, 0 }, { 28, 28, 4 }, { 100, 28, 76 },
		{ 0, 0, 4 } };

	for (size_t i = 0; i < LENGTH(cases); i++)
		EXPECT(policy_overflow(32 * MIB, cases[i][0] * MIB, cases[i][1] * MIB),
		    cases[i][2] * MIB);
}

static void
headroom_without_a_helper(NO_STATE)
{
	/* Headroom, its firm part, pinned and used bytes, and what may be freed unseen. */
	const size_t cases[][5] = { { 50, 20, 0, 0, 20 }, { 10, 20, 0, 0, 10 },
		{ 50, 20, 15, 16, 5 }, { 50, 20, 40, 40, 0 }, { 50, 20, 40, 200, 10 },
		{ 50, 20, 40, 9000, 20 } };

	for (size_t i = 0; i < LENGTH(cases); i++)
		EXPECT(policy_lone_headroom(cases[i][0], cases[i][1], cases[i][2], cases[i][3]),
		    cases[i][4]);
}

static void
surplus_stays_near_the_peak(NO_STATE)
{
	/* In use of a peak of 800, whether it is lazy, and the most surplus. */
	const size_t cases[][3] = { { 800, true, 0 }, { 790, true, 20 }, { 300, true, 600 },
		{ 300, false, 500 } };

	for (size_t i = 0; i < LENGTH(cases); i++)
		EXPECT(policy_most_surplus(800, cases[i][0], cases[i][1]), cases[i][2]);
}

static void
free_items_in_slabs(NO_STATE)
{
	/* Item size, items outside the keg with 10 cached, and how much of a MiB counts. */
	const size_t cases[][3] = { { 256 * KIB, 1000, MIB }, { 64, 21, 0 },
		{ 64, 20, MIB - 80 * KIB } };
	/* Unused items, all items, their size, and whether their pages go. */
	const size_t hollowings[][4] = { { 511, 512, KIB, false }, { 512, 2048, KIB, true },
		{ 512, 2049, KIB, false }, { 64, 640, 8 * KIB, true },
		{ 64, 641, 8 * KIB, false } };

	for (size_t i = 0; i < LENGTH(cases); i++)
		EXPECT(policy_loose_bytes(MIB, cases[i][0], cases[i][1], 10, 4 * KIB), cases[i][2]);
	for (size_t i = 0; i < LENGTH(hollowings); i++)
		EXPECT(
		    policy_hollows(hollowings[i][0], hollowings[i][1], hollowings[i][2], 4 * KIB),
		    hollowings[i][3]);
}

static void
default_preset_restores_every_key(NO_STATE)
{
	struct conf parsed;

	memset(&parsed, 0, sizeof(parsed));
	assert_true(conf_parse(&parsed, "policy=default", CONF_PROCESS, NULL));
	assert_memory_equal(&parsed.policy, &conf.policy, sizeof(conf.policy));
	assert_memory_equal(&parsed.heap, &conf.heap, sizeof(conf.heap));
	/* A preset skips a misspelt key in silence. */
	assert_true(conf_parse(&parsed, FREEBSD_PRESET, CONF_PROCESS, NULL));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(first_sizes),
		cmocka_unit_test(growth),
		cmocka_unit_test(sizes_for_one_cpu),
		cmocka_unit_test(pace),
		cmocka_unit_test(admission),
		cmocka_unit_test(refusal),
		cmocka_unit_test(levels),
		cmocka_unit_test(pressure_steps),
		cmocka_unit_test(trims),
		cmocka_unit_test(steals),
		cmocka_unit_test(grown_sizes),
		cmocka_unit_test(stakes),
		cmocka_unit_test(growth_budget),
		cmocka_unit_test(headroom_without_a_helper),
		cmocka_unit_test(bound_for_each_cpu),
		cmocka_unit_test(small_classes_cache_few_buckets),
		cmocka_unit_test(free_memory_that_is_kept),
		cmocka_unit_test(surplus_stays_near_the_peak),
		cmocka_unit_test(free_items_in_slabs),
		cmocka_unit_test(default_preset_restores_every_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
