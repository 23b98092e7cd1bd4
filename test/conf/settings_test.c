/*
 * settings_test.c: settings, as people type them.
 */
#include <uma/conf.h>
#include <uma/policy.h>

#include "support/zone.h"

static struct uma_policy
policy_now(void)
{
	struct uma_policy policy;

	uma_zone_get_policy(flagged_zone(8, 0), &policy);
	return policy;
}

static void
sizes_are_read_in_any_usual_spelling(void)
{
	static const char *const spellings[] = { "cached_bytes=512m", "cached_bytes=512MiB",
		"cached_bytes=512Mi", " Cached-Bytes = 512 MB ,", "CACHED_BYTES='0.5g'",
		"cached_bytes=536870912", "bucket_reuse=YES; cached_bytes=524288k\n" };

	for (size_t i = 0; i < LENGTH(spellings); i++) {
		assert_int_equal(uma_conf_set("cached_bytes=0", NULL), 0);
		assert_int_equal(uma_conf_set(spellings[i], NULL), 0);
		assert_int_equal(policy_now().cached_bytes, 512 * MIB);
	}
	assert_int_equal(uma_conf_set("cached_bytes=None", NULL), 0);
	assert_int_equal(policy_now().cached_bytes, 0);
	assert_int_equal(uma_conf_check("numa=yes,numa=0", NULL), 0);
}

static void
bad_setting_is_named_and_nothing_is_applied(void)
{
	static const char *const table[][2] = {
		{ "cached_buckets=7,bukket=1", "unknown key 'bukket'; uma --help lists" },
		{ "cached_buckets=7,bucket_reuse=maybe",
		    "'maybe' for bucket_reuse; valid: on|off" },
		{ "cached_buckets=7,cpus=4", "cpus can be set only at start-up" },
		{ "memory_limit=-1", "'-1' for memory_limit" },
		{ "memory_limit=512", "'512' for memory_limit" },
		{ "memory_limit=99999999999999999999T", "for memory_limit" },
		{ "bucket_max_items=1023", "valid: 0 to 1022" },
		{ "keep_free", "'' for keep_free" },
	};
	char error[UMA_CONF_ERROR_SIZE];

	for (size_t i = 0; i < LENGTH(table); i++) {
		assert_int_equal(uma_conf_set(table[i][0], error), EINVAL);
		if (strstr(error, table[i][1]) == NULL)
			fail_msg("%s gave \"%s\"", table[i][0], error);
	}
	assert_int_not_equal(policy_now().cached_buckets, 7);
	assert_int_equal(uma_conf_check("cpus=4", NULL), 0);
}

static void
mistyped_key_is_offered(void)
{
	char error[UMA_CONF_ERROR_SIZE], typo[32];

	for (size_t i = 0; uma_conf_key_at(i) != NULL; i++) {
		const char *name = uma_conf_key_at(i)->name;

		(void)snprintf(typo, sizeof(typo), "%.3s?=1", name);
		assert_int_equal(uma_conf_check(typo, error), EINVAL);
		assert_non_null(strstr(error, name));
	}
}

static void
preset_does_not_undo_a_key_before_it(void)
{
	assert_int_equal(policy_now().cached_buckets, 7);
	assert_true(policy_now().keep_empty_slabs);
}

static void
good_keys_apply_beside_a_bad_one(void)
{
	assert_int_equal(uma_ncpus(), 3);
}

static void
bad_variable_gets_one_line_and_the_program_runs_on(NO_STATE)
{
	static const char *const env[] = { POLICY_TEST_VARIABLE "=three CPUs",
		"UMA_CONF=huge_pages=perhaps, CPUS = 3", NULL };
	const struct child *child = child_exec_self(NULL, env);

	assert_int_equal(child->status, 0);
	assert_string_equal(
	    child->err, "uma: UMA_CONF: bad value 'perhaps' for huge_pages; valid: on|off\n");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(sizes_are_read_in_any_usual_spelling, DEFAULTS),
		POLICY_TEST(bad_setting_is_named_and_nothing_is_applied, DEFAULTS),
		POLICY_TEST(mistyped_key_is_offered, DEFAULTS),
		POLICY_TEST(
		    preset_does_not_undo_a_key_before_it, "cached_buckets=7,policy=FreeBSD"),
		POLICY_TEST_NAMED("three CPUs", good_keys_apply_beside_a_bad_one, "cpus=3"),
		cmocka_unit_test(bad_variable_gets_one_line_and_the_program_runs_on),
	};

	return RUN_TESTS(tests);
}
