/*
 * record_test.c: a zone's own settings, and programs whose records are not the library's size.
 */
#include <uma/policy.h>

#include "support/zone.h"

#define UNTOUCHED 0xa5

static struct uma_policy
policy_of(uma_zone_t zone)
{
	struct uma_policy policy;

	uma_zone_get_policy(zone, &policy);
	return policy;
}

static void
zone_takes_settings_for_itself_alone(void)
{
	uma_zone_t zone = flagged_zone(64, 0);

	assert_int_equal(uma_zone_conf_set(zone, "Bucket-Max-Items = 8, policy=freebsd", NULL), 0);
	assert_int_equal(stats_of(zone).bucket_size, 8);
	assert_true(policy_of(zone).keep_empty_slabs);
	assert_int_equal(policy_of(zone).slab_bytes, 16 * KIB);
	assert_int_equal(stats_of(flagged_zone(64, 0)).bucket_size, 254);
}

static void
zone_refuses_what_it_cannot_honour(void)
{
	static const char *const table[][2] = {
		{ "cached_buckets=7,bukket=1", "unknown key 'bukket'" },
		{ "cached_buckets=7,reuse_percent=0", "'0' for reuse_percent; valid: 1 to 100" },
		{ "pressure_release=off", "pressure_release can be set only for the process" },
		{ "slab_bytes=1M", "slab_bytes can be set only for the process" },
		{ "memory_limit=1G", "memory_limit can be set only for the process" },
		{ "keep_empty_slabs=on", "only for a zone with slabs of its own" },
	};
	uma_zone_t zone = uma_zsecond_create("second", NULL, NULL, NULL, NULL, flagged_zone(64, 0));
	char error[UMA_CONF_ERROR_SIZE];

	for (size_t i = 0; i < LENGTH(table); i++) {
		assert_int_equal(uma_zone_conf_set(zone, table[i][0], error), EINVAL);
		assert_non_null(strstr(error, table[i][1]));
	}
	assert_int_equal(policy_of(zone).cached_buckets, 48);
}

static void
set_two_fields(void *unused)
{
	uma_zone_t zone = flagged_zone(64, 0);
	struct uma_policy policy = policy_of(zone);

	(void)unused;
	policy.slab_bytes = MIB;
	policy.cached_buckets = 7;
	uma_zone_set_policy(zone, &policy);
	REQUIRE(policy_of(zone).cached_buckets == 7 && policy_of(zone).slab_bytes != MIB);
}

static void
record_names_a_field_that_the_zone_cannot_take(NO_STATE)
{
	assert_child_succeeds(set_two_fields, NULL, "slab_bytes can be set only for the process");
}

static void
assert_written_up_to(const void *record, size_t size, size_t room)
{
	const unsigned char *bytes = record;

	assert_int_not_equal(bytes[size - 1], UNTOUCHED);
	for (size_t i = size; i < room; i++)
		assert_int_equal(bytes[i], UNTOUCHED);
}

static void
smaller_policy_is_not_overrun(void)
{
	const size_t size = offsetof(struct uma_policy, cached_bytes);
	uma_zone_t zone = flagged_zone(64, 0);
	struct uma_policy policy;

	uma_zone_get_policy_sized(zone, memset(&policy, UNTOUCHED, sizeof(policy)), size);
	assert_written_up_to(&policy, size, sizeof(policy));
	policy.cached_buckets = 7;
	uma_zone_set_policy_sized(zone, &policy, size);
	assert_int_equal(policy_of(zone).cached_buckets, 7);
	assert_int_equal(policy_of(zone).cached_bytes, 2 * MIB);
}

static void
smaller_statistics_are_not_overrun(void)
{
	struct uma_zone_stats zone;
	struct uma_heap_stats heap;

	uma_get_zone_stats_sized(flagged_zone(64, 0), memset(&zone, UNTOUCHED, sizeof(zone)),
	    offsetof(struct uma_zone_stats, limit));
	assert_written_up_to(&zone, offsetof(struct uma_zone_stats, limit), sizeof(zone));
	assert_int_equal(zone.size, 64);
	uma_get_heap_stats_sized(memset(&heap, UNTOUCHED, sizeof(heap)), 16);
	assert_written_up_to(&heap, 16, sizeof(heap));
}

/* A program built against 0.1.1 calls the functions, and has records of these sizes. */
static void
calls_without_a_size_write_what_0_1_1_had(void)
{
	uma_zone_t zone = flagged_zone(64, 0);
	uint64_t room[512];

	(uma_zone_get_policy)(zone, memset(room, UNTOUCHED, sizeof(room)));
	assert_written_up_to(room, 83, sizeof(room));
	(uma_get_zone_stats)(zone, memset(room, UNTOUCHED, sizeof(room)));
	assert_written_up_to(room, 1792, sizeof(room));
	(uma_get_heap_stats)(memset(room, UNTOUCHED, sizeof(room)));
	assert_written_up_to(room, 248, sizeof(room));
}

static void
snapshot_of_smaller_records_is_indexed_and_printed(void)
{
	struct small_zone {
		char name[UMA_NAME_SIZE];
		uint32_t id, keg_id, flags;
		uint64_t size, limit, used;
	};
	struct small_snapshot {
		uint64_t in_use_bytes;
		size_t zone_count, cache_count, type_count;
		const struct small_zone *zones;
		const void *caches, *types;
	};
	const size_t zone_size = sizeof(struct small_zone);
	char text[8 * KIB] = "";
	FILE *stream = fmemopen(text, sizeof(text), "w");

	assert_non_null(uma_zalloc(plain_zone("last", 12344), M_WAITOK));
	struct uma_snapshot *snapshot = uma_snapshot_take_sized(8, zone_size, 8, 8);
	const struct small_snapshot *small = (const void *)snapshot;

	assert_non_null(small);
	assert_int_equal(small->in_use_bytes, heap_now().in_use_bytes);
	assert_in_range(small->zone_count, 2, 100);
	assert_string_equal(small->zones[small->zone_count - 1].name, "last");
	assert_int_equal(small->zones[small->zone_count - 1].used, 1);
	assert_int_equal(
	    uma_snapshot_print_sized(snapshot, stream, UMA_PRINT_ZONES, 8, zone_size, 8, 8), 0);
	assert_int_equal(fclose(stream), 0);
	assert_non_null(strstr(text, "12344"));
	uma_snapshot_free(snapshot);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(zone_takes_settings_for_itself_alone, DEFAULTS),
		POLICY_TEST(zone_refuses_what_it_cannot_honour, DEFAULTS),
		cmocka_unit_test(record_names_a_field_that_the_zone_cannot_take),
		POLICY_TEST(smaller_policy_is_not_overrun, DEFAULTS),
		POLICY_TEST(smaller_statistics_are_not_overrun, DEFAULTS),
		POLICY_TEST(calls_without_a_size_write_what_0_1_1_had, DEFAULTS),
		POLICY_TEST(snapshot_of_smaller_records_is_indexed_and_printed, DEFAULTS),
	};

	return RUN_TESTS(tests);
}
