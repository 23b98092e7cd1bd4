/*
 * lab_test.c: the policy lab's scenarios, at small sizes. Nothing that is timed is asserted.
 */
#include <string.h>
#include <unistd.h>

#include "document.h"
#include "paths.h"
#include "reading.h"
#include "run.h"
#include "text.h"

#define TENTH "--scale=0.1", "--runs=1"
#define SMALL_READS "bucket-reuse", "--readers=4", "--file-mib=4", "--rounds=100"
#define SMALL_SERVER "back-pressure", "--tight-mib=512", "--requests=40000", "--phases=2"
#define SMALL_VOLUME "large-alloc", "--io-cache-mib=64", "--io-volume-mib=48"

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
patch_is_faster_only_where_the_completing_cpu_is_the_bottleneck(NO_STATE)
{
	json_t *cases = cases_of("bucket-reuse", "speed");

	assert_true(figure(json_object_get(cases, "0"), "patch", "ratio") < 1.05);
	assert_true(figure(json_object_get(cases, "1600"), "patch", "ratio") > 1.1);
}

static void
a_purge_saves_what_draining_alone_fails(NO_STATE)
{
	json_t *purging = json_object_get(cases_of("back-pressure", "memory"), "32 MiB");
	json_t *draining = json_object_get(cases_of("back-pressure", "survival"), "32 MiB");
	json_t *ample = json_object_get(cases_of("back-pressure", "ample"), "4 us");

	assert_true(figure(ample, "proposal", "lowmem_events") == 0);
	assert_true(figure(draining, "drain", "failures") > 0);
	assert_true(figure(purging, "proposal", "failures") == 0);
	assert_true(figure(purging, "proposal", "purges") > 0);
	assert_true(figure(purging, "proposal", "largest_bucket_KiB") <
	    figure(purging, "purge", "largest_bucket_KiB"));
}

/* The largest request is an eighth of a MiB. */
static void
the_arena_refuses_while_fragments_are_free(NO_STATE)
{
	json_t *tight = json_object_get(cases_of("back-pressure", "memory"), "32 MiB");

	assert_true(figure(tight, "proposal", "free_when_refused_MiB") > 0.25);
}

static void
virtual_time_is_the_same_in_every_run(NO_STATE)
{
	json_t *again = run_for_json(ARGV("run", TENTH, SMALL_SERVER, SMALL_VOLUME, "--only=tight",
					 "--only=volume", "--variant=mine=zone_max=8K"),
	    true);

	assert_true(json_equal(json_object_get(json_object_get(again, "back-pressure"), "tight"),
	    json_object_get(json_object_get(document, "back-pressure"), "tight")));
	assert_true(json_equal(
	    json_object_get(again, "large-alloc"), json_object_get(document, "large-alloc")));
}

static void
zones_and_the_pool_save_the_shootdowns_of_mappings(NO_STATE)
{
	json_t *whole = json_object_get(cases_of("large-alloc", "volume"), "whole");
	double of_mappings = figure(whole, "mappings", "shootdowns");

	assert_true(of_mappings > 1000);
	assert_true(figure(whole, "8 pages", "shootdowns") < of_mappings);
	assert_true(figure(whole, "pool", "shootdowns") < of_mappings / 10);
	assert_true(figure(whole, "+mine", "failures") == 0);
}

/* Every load runs on both clocks, and the model takes the costs that were just measured. */
static void
costs_are_measured_and_checked(NO_STATE)
{
	json_t *whole = document;

	document = run_for_json(
	    ARGV("run", "costs", "--scale=0.002", "--runs=1", "--lock-ns=999999"), true);
	const char *costs =
	    text_at(json_object_get(json_object_get(document, "costs"), "volume"), "costs_ns");

	assert_non_null(strstr(costs, " lock="));
	assert_null(strstr(costs, "999999"));
	assert_true(figure(json_object_get(cases_of("costs", "volume"), "2 CPUs"), "pool",
			"timed_ratio") > 0);
	document = whole;
}

/* The reading of a line at the sweep's point of that position. */
static json_t *
swept(json_t *sweep, const char *panel, const char *line, size_t position)
{
	json_t *points = NULL;

	assert_int_equal(json_unpack(sweep, "{s{s{s{s{so}}}}}", "sweep", "panels", panel, "lines",
			     line, &points),
	    0);
	assert_in_range(position, 0, json_array_size(points) - 1);
	return json_array_get(json_array_get(points, position), 1);
}

static void
sweep_sets_options_and_overrides_each_variants_settings(NO_STATE)
{
	static const char panel[] = "bucket-reuse/counts/case-1/queue_locks";
	json_t *counts = json_object_get(cases_of("bucket-reuse", "counts"), "4 x 1024 KiB");
	json_t *sweep =
	    run_for_json(ARGV("run", TENTH, SMALL_READS, "--only=counts", "--figure=queue_locks",
			     "--sweep=readers=2,4", "--sweep=bucket_reuse=off,on"),
		true);

	assert_true(json_number_value(swept(sweep, panel, "patch, bucket_reuse=off", 1)) ==
	    figure(counts, "stock", "queue_locks"));
	assert_true(json_number_value(swept(sweep, panel, "stock, bucket_reuse=on", 1)) ==
	    figure(counts, "patch", "queue_locks"));
	assert_true(json_number_value(swept(sweep, panel, "stock, bucket_reuse=off", 0)) <
	    figure(counts, "stock", "queue_locks"));
}

static void
sweep_of_a_row_reaches_libuma_and_has_the_spread(NO_STATE)
{
	json_t *sweep = run_for_json(ARGV("run", "burst/64", "--scale=0.01", "--runs=2",
					 "--peers=glibc", "--sweep=memory_limit=1G,2G"),
	    true);

	assert_true(number_at(swept(sweep, "burst/64", "uma", 1), "least") > 0);
	assert_true(number_at(swept(sweep, "burst/64", "glibc", 0), "most") > 0);
	sweep = run_for_json(ARGV("run", "refill/64M", "--scale=0.1", "--runs=1", "--peers=none",
				 "--sweep=memory_limit=8M,1G"),
	    false);
	assert_true(json_is_null(swept(sweep, "refill/64M", "uma", 0)));
	assert_true(json_is_object(swept(sweep, "refill/64M", "uma", 1)));
}

static void
ratio_spans_every_pair_of_runs(NO_STATE)
{
	json_t *ratio = reading_ratio(
	    reading_of(json_pack("[iii]", 12, 8, 40)), reading_of(json_pack("[iii]", 2, 8, 4)));

	assert_string_equal(reading_text(ratio), "3 (1-20)");
	assert_string_equal(
	    reading_text(reading_ratio(json_integer(1), json_integer(0))), "failed");
}

static void
chart_of_a_sweep_marks_the_reported_figure(NO_STATE)
{
	char directory[] = "/tmp/uma-sweep-XXXXXX";

	if (program_path("gnuplot") == NULL)
		skip();
	assert_non_null(mkdtemp(directory));
	const struct child *child =
	    child_exec(ARGV("run", "large-alloc", "--scale=0.002", "--runs=1", "--only=volume",
			   "--io-cache-mib=16", "--sweep=io-kib=16", "--plot", directory),
		NULL);

	assert_child_ended(child, 0, "With io-kib=16");
	assert_non_null(strstr(child->out, "FreeBSD: "));
	const char *marked = format("%s/large-alloc-volume-case-1-ratio-by-io-kib.svg", directory);

	assert_child_ended(child_exec((const char *const[]){ program_path("grep"), "-q",
					  "FreeBSD: ", marked, NULL },
			       NULL),
	    0, "");
	assert_int_equal(unlink(marked), 0);
	for (int i = 2; i <= 3; i++)
		assert_int_equal(unlink(format("%s/large-alloc-volume-case-%d-ratio-by-io-kib.svg",
				     directory, i)),
		    0);
	assert_int_equal(rmdir(directory), 0);
}

static void
bad_sweeps_are_refused_by_name(NO_STATE)
{
	static const char *const cases[][2] = { { "--sweep=zone_max", "KEY=A,B,C" },
		{ "--sweep=zone_max=8K,big", "big" }, { "--sweep=io-kib=8,,16", "empty" },
		{ "--sweep=io-kib=8,8", "twice" }, { "--sweep=io-kib=8,0", "--io-kib" },
		{ "--sweep=readers=1,2", "readers" }, { "--sweep=plot=a,b", "plot" },
		{ "--only=nothing", "--only" } };

	for (size_t i = 0; i < LENGTH(cases); i++)
		assert_child_ended(
		    child_exec(ARGV("run", "large-alloc", cases[i][0]), NULL), USAGE, cases[i][1]);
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
		cmocka_unit_test(patch_is_faster_only_where_the_completing_cpu_is_the_bottleneck),
		cmocka_unit_test(a_purge_saves_what_draining_alone_fails),
		cmocka_unit_test(the_arena_refuses_while_fragments_are_free),
		cmocka_unit_test(virtual_time_is_the_same_in_every_run),
		cmocka_unit_test(zones_and_the_pool_save_the_shootdowns_of_mappings),
		cmocka_unit_test(costs_are_measured_and_checked),
		cmocka_unit_test(sweep_sets_options_and_overrides_each_variants_settings),
		cmocka_unit_test(sweep_of_a_row_reaches_libuma_and_has_the_spread),
		cmocka_unit_test(ratio_spans_every_pair_of_runs),
		cmocka_unit_test(chart_of_a_sweep_marks_the_reported_figure),
		cmocka_unit_test(bad_sweeps_are_refused_by_name),
		cmocka_unit_test(impossible_sizes_are_refused_by_name),
	};

	cpus_init();
	return cmocka_run_group_tests(tests, run_scenarios, NULL);
}
