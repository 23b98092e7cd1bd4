/*
 * lab_test.c: the policy lab's scenarios, at small sizes. Only counts are asserted, never speeds.
 */
#include "run.h"

#define TENTH "--scale=0.1", "--runs=1"
#define SMALL_READS "bucket-reuse", "--readers=4", "--file-mib=4", "--rounds=100"
#define SMALL_SERVER "back-pressure", "--tight-mib=16", "--block-kib=16", "--requests=240000"
#define SMALL_VOLUME "large-alloc", "--io-requests=20000", "--io-cache-mib=16"

static json_t *document;

static json_t *
cases_of(const char *scenario, const char *experiment)
{
	json_t *cases = NULL;

	assert_int_equal(
	    json_unpack(document, "{s{s{so}}}", scenario, experiment, "cases", &cases), 0);
	return cases;
}

static double
figure(json_t *by_variant, const char *variant, const char *name)
{
	json_t *value = json_object_get(json_object_get(by_variant, variant), name);

	if (json_is_object(value))
		value = json_object_get(value, "median");
	assert_true(json_is_number(value));
	return json_number_value(value);
}

static int
run_scenarios(NO_STATE)
{
	document = run_for_json(ARGV("run", TENTH, SMALL_READS, SMALL_SERVER, SMALL_VOLUME,
				    "--variant=mine=zone_max=8K"),
	    true);
	return 0;
}

static void
patch_ends_starvation_in_the_reviews_loads(NO_STATE)
{
	const char *name;
	json_t *load;

	assert_int_equal(json_object_size(cases_of("bucket-reuse", "counts")), 3);
	json_object_foreach (cases_of("bucket-reuse", "counts"), name, load) {
		assert_true(figure(load, "stock", "in_128_Bucket") >
		    1.5 * figure(load, "stock", "page_requests"));
		assert_true(figure(load, "stock", "bucket_failures") >=
		    100 * figure(load, "patch", "bucket_failures"));
		assert_true(figure(load, "stock", "queue_locks") >=
		    50 * figure(load, "patch", "queue_locks"));
		assert_true(figure(load, "stock", "queue_locks") >=
		    50 * figure(load, "default", "queue_locks"));
		assert_true(figure(load, "patch", "other_failures") == 0);
		assert_true(figure(load, "secondary", "bucket_failures") == 0);
	}
}

static void
patch_takes_no_more_locks_in_other_loads(NO_STATE)
{
	const char *name;
	json_t *load;

	assert_true(json_object_size(cases_of("bucket-reuse", "other_loads")) > 0);
	json_object_foreach (cases_of("bucket-reuse", "other_loads"), name, load)
		assert_true(
		    figure(load, "patch", "all_locks") <= figure(load, "stock", "all_locks"));
}

static void
releasing_half_a_lone_bucket_saves_locks(NO_STATE)
{
	json_t *load = json_object_get(cases_of("bucket-reuse", "shares"), "only frees");

	assert_true(figure(load, "stock", "locks_per_1000_pages") >
	    50 * figure(load, "50%", "locks_per_1000_pages"));
}

static void
page_queue_merges_every_page_again(NO_STATE)
{
	json_t *load = json_object_get(cases_of("bucket-reuse", "fragmentation"), "reads alone");

	assert_true(figure(load, "no cache", "broken_at_rest") == 0);
	assert_true(figure(load, "patch", "broken_at_rest") > 0);
	assert_true(figure(load, "patch", "broken_after_drain") == 0);
}

static void
draining_alone_fails_when_memory_is_tight(NO_STATE)
{
	json_t *tight = json_object_get(cases_of("back-pressure", "counts"), "tight");
	json_t *ample = json_object_get(cases_of("back-pressure", "counts"), "ample");

	assert_true(figure(ample, "drain", "lowmem_events") == 0);
	assert_true(figure(tight, "drain", "failures") > 0);
	assert_true(figure(tight, "proposal", "failures") == 0);
	assert_true(figure(tight, "default", "failures") == 0);
	assert_true(figure(tight, "proposal", "purges") < figure(tight, "purge", "purges"));
}

static void
counts_are_the_same_in_every_run(NO_STATE)
{
	json_t *first = cases_of("back-pressure", "counts"), *whole = document, *by_variant,
	       *figures;
	const char *a_case, *variant;

	document = run_for_json(ARGV("run", TENTH, SMALL_SERVER), true);
	json_object_foreach (cases_of("back-pressure", "counts"), a_case, by_variant)
		json_object_foreach (by_variant, variant, figures) {
			json_t *before = json_object_get(json_object_get(first, a_case), variant);

			assert_true(json_equal(json_object_get(figures, "in_buckets_MiB_over_time"),
			    json_object_get(before, "in_buckets_MiB_over_time")));
		}
	document = whole;
}

static void
pool_saves_the_system_calls_of_mappings(NO_STATE)
{
	json_t *ample = json_object_get(cases_of("large-alloc", "volume"), "ample");

	assert_true(figure(ample, "mappings", "system_calls") > 2000);
	assert_true(
	    figure(ample, "8 pages", "system_calls") < figure(ample, "mappings", "system_calls"));
	assert_true(figure(ample, "pool", "system_calls") < 500);
	assert_true(figure(ample, "+mine", "failures") == 0);
}

static void
impossible_sizes_are_refused_by_name(NO_STATE)
{
	assert_child_ended(
	    child_exec(ARGV("run", "bucket-reuse", "--read-kib=6"), NULL), USAGE, "--read-kib");
	assert_child_ended(
	    child_exec(ARGV("run", "back-pressure", "--cpus=0"), NULL), USAGE, "--cpus");
	assert_child_ended(child_exec(ARGV("run", "large-alloc", "--variant=x=zone_max=big"), NULL),
	    USAGE, "zone_max");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(patch_ends_starvation_in_the_reviews_loads),
		cmocka_unit_test(patch_takes_no_more_locks_in_other_loads),
		cmocka_unit_test(releasing_half_a_lone_bucket_saves_locks),
		cmocka_unit_test(page_queue_merges_every_page_again),
		cmocka_unit_test(draining_alone_fails_when_memory_is_tight),
		cmocka_unit_test(counts_are_the_same_in_every_run),
		cmocka_unit_test(pool_saves_the_system_calls_of_mappings),
		cmocka_unit_test(impossible_sizes_are_refused_by_name),
	};

	cpus_init();
	return cmocka_run_group_tests(tests, run_scenarios, NULL);
}
