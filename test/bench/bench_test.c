/*
 * bench_test.c: uma-bench's harness. Nothing here depends on how fast an allocator is.
 */
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "contender.h"
#include "paths.h"
#include "render.h"
#include "run.h"
#include "stats.h"
#include "text.h"

#define TINY "--scale=0.001", "--runs=1"

static json_t *
result_of(json_t *document, size_t row, const char *name)
{
	json_t *results =
	    json_object_get(json_array_get(json_object_get(document, "rows"), row), "results");

	assert_non_null(json_object_get(results, name));
	return json_object_get(results, name);
}

static double
number_at(const json_t *object, const char *key)
{
	assert_true(json_is_number(json_object_get(object, key)));
	return json_number_value(json_object_get(object, key));
}

static void
assert_near(double actual, double expected)
{
	assert_true(fabs(actual / expected - 1) < 1e-4);
}

static void
debug_mode_is_set_against_a_malloc_that_is_libasans(NO_STATE)
{
	json_t *document = run_for_json(ARGV("run", "debug-cost", TINY, "--peers=none"), true);
	json_t *results = json_object_get(document, "debug-cost");

	assert_true(
	    number_at(json_object_get(result_of(results, 0, "debug"), "speedup"), "asan") > 0);
}

static void
sampling_is_set_against_the_same_allocator_without_it(NO_STATE)
{
	json_t *document = run_for_json(ARGV("run", "profile-cost", TINY, "--rows=burst/64"), true);
	json_t *results = json_object_get(document, "profile-cost");
	json_t *costs =
	    json_object_get(json_array_get(json_object_get(results, "rows"), 0), "costs");

	assert_near(1 + number_at(costs, "jemalloc-prof"),
	    number_at(result_of(results, 0, "jemalloc-prof"), "median") /
		number_at(result_of(results, 0, "jemalloc"), "median"));
	assert_int_equal(json_object_size(costs), 3);
}

static void
every_row_runs_at_a_tiny_scale(NO_STATE)
{
	json_t *document = run_for_json(ARGV("run", "all", TINY, "--peers=glibc", "--floor"), true);
	json_t *listed = run_for_json(ARGV("list"), true), *row;
	size_t i, measured = 0;

	json_array_foreach (listed, i, row) {
		const char *name = json_string_value(json_object_get(row, "name"));
		json_t *next = json_array_get(json_object_get(document, "rows"), measured);

		if (json_equal(json_object_get(next, "name"), json_object_get(row, "name")))
			assert_true(
			    number_at(result_of(document, measured++, "uma"), "median") > 0);
		else /* Only for want of a program. */
			assert_child_ended(
			    child_exec(ARGV("run", name, TINY), NULL), 0, "it needs");
	}
	assert_int_equal(measured, json_array_size(json_object_get(document, "rows")));
}

static void
ratios_follow_from_the_medians(NO_STATE)
{
	json_t *document = run_for_json(ARGV("run", "burst/64", "--scale=0.01", "--peers=GLIBC",
					    "--lib", format("other=%s", PLAIN_LIBRARY)),
	    true);
	json_t *uma = result_of(document, 0, "uma");
	double glibc = number_at(result_of(document, 0, "glibc"), "median");
	double other = number_at(result_of(document, 0, "other"), "median");

	assert_int_equal(json_array_size(json_object_get(uma, "values")), 3);
	assert_near(number_at(uma, "median"), stats_median(json_object_get(uma, "values")));
	assert_near(
	    number_at(json_object_get(uma, "speedup"), "glibc"), glibc / number_at(uma, "median"));
	assert_near(number_at(json_object_get(uma, "speedup"), "best"),
	    fmin(glibc, other) / number_at(uma, "median"));
}

static void
median_and_spread_are_right(NO_STATE)
{
	assert_near(stats_median(json_pack("[iii]", 9, 1, 4)), 4);
	assert_near(stats_median(json_pack("[iiii]", 9, 1, 4, 2)), 3);
	assert_near(stats_spread(json_pack("[iii]", 12, 8, 10)), 0.2);
}

static json_t *
row_with_speedup(const char *family, double speedup)
{
	return json_pack("{ss ss s{s{s{sf}}}}", "group", "malloc", "family", family, "results",
	    "uma", "speedup", "best", speedup);
}

static void
each_family_counts_once_in_a_mean(NO_STATE)
{
	json_t *summary = stats_summary(json_pack("[ooo]", row_with_speedup("wide", 2),
	    row_with_speedup("wide", 8), row_with_speedup("narrow", 1)));

	assert_near(
	    number_at(json_object_get(json_object_get(summary, "malloc"), "uma"), "best"), 2);
}

static void
mean_is_also_given_without_realloc(NO_STATE)
{
	json_t *summary = stats_summary(
	    json_pack("[oo]", row_with_speedup("realloc", 32), row_with_speedup("burst", 2)));
	json_t *without = json_object_get(summary, "malloc without realloc");

	assert_near(number_at(json_object_get(without, "uma"), "best"), 2);
}

static void
print_two_rows_as_markdown(void *unused)
{
	static const char text[] =
	    "{'allocators': {'uma': {'role': 'libuma'}, 'glibc': {'role': 'peer'},"
	    "  'floor': {'role': 'reference'}},"
	    " 'machine': {'processor': 'any', 'kernel': 'any'}, 'rows': ["
	    "{'name': 'a/ahead', 'group': 'malloc', 'unit': 'us', 'results': {"
	    "  'uma': {'median': 2, 'speedup': {'glibc': 2, 'best': 2}}, 'glibc': {'median': 4}}},"
	    "{'name': 'a/behind', 'group': 'malloc', 'unit': 'ns', 'results': {"
	    "  'uma': {'median': 25000, 'peak_rss_bytes': 3145728, 'speedup': {'best': 0.5}},"
	    "  'glibc': {'median': 12500}, 'floor': {'median': 3, 'peak_rss_bytes': 1}}}]}";
	char json[sizeof(text)];

	(void)unused;
	for (size_t i = 0; i < sizeof(text); i++)
		json[i] = (char)(text[i] == '\'' ? '"' : text[i]);
	settings.markdown = true;
	render_tables(json_loads(json, 0, NULL));
	fflush(stdout);
}

static void
markdown_has_the_form_of_the_performance_page(NO_STATE)
{
	assert_non_null(strstr(child_run(print_two_rows_as_markdown, NULL)->out,
	    "| malloc | libuma | glibc | floor | Best peer / libuma |\n"
	    "|---|--:|--:|--:|--:|\n"
	    "| `a/ahead` (us) | 2.00 | 4.00 |  | 2.00 |\n"
	    "| `a/behind` | 25.0k (3) | 12.5k | 3.00 | **0.50** |\n"));
}

static void
library_without_malloc_is_refused(NO_STATE)
{
	assert_child_ended(
	    child_exec(ARGV("run", "burst/64", "--lib", format("none=%s", EMPTY_LIBRARY)), NULL),
	    USAGE, "libc.so.6, not from");
}

static void
any_process_on_the_wrong_malloc_fails_the_check(NO_STATE)
{
	const struct contender contender = { .malloc_file = "libgood.so" };
	struct process good = { .report = "malloc_file /lib/libgood.so\n" };
	struct process mixed = { .report =
				     "malloc_file /lib/libgood.so\nmalloc_file /lib/bad.so\n" };
	struct process silent = { .report = "value 1\n" };

	assert_true(contender_check(&contender, &good));
	assert_false(contender_check(&contender, &mixed));
	assert_false(contender_check(&contender, &silent));
}

static void
library_with_only_mi_names_gets_the_calls(NO_STATE)
{
	json_t *document = run_for_json(ARGV("run", "burst/64", "burst/512", TINY, "--peers=none",
					    "--lib", format("mi=%s", MI_LIBRARY)),
	    false);
	const char *error =
	    json_string_value(json_object_get(result_of(document, 1, "mi"), "error"));

	assert_true(number_at(result_of(document, 0, "mi"), "median") > 0);
	assert_non_null(error);
	assert_non_null(strstr(error, "an allocation failed"));
	assert_true(number_at(result_of(document, 1, "uma"), "median") > 0);
}

/* The fake mi_free_size aborts, which shows that it was called. The plain library has none. */
static void
free_sized_is_called_only_where_the_allocator_has_it(NO_STATE)
{
	json_t *document = run_for_json(
	    ARGV("run", "entry/free_sized", TINY, "--peers=none", "--lib",
		format("mi=%s", MI_LIBRARY), "--lib", format("plain=%s", PLAIN_LIBRARY)),
	    false);

	assert_string_equal(
	    json_string_value(json_object_get(result_of(document, 0, "mi"), "error")),
	    strsignal(SIGABRT));
	assert_true(number_at(result_of(document, 0, "plain"), "median") > 0);
}

static void
peak_rss_is_the_measured_process_s_own(NO_STATE)
{
	size_t ballast = 64 * MIB;
	void *memory = mmap(NULL, ballast, PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	struct process small = {};

	WORDS_ADD(&small.argv, "/bin/true");
	WORDS_ADD(&small.environment, "LD_PRELOAD=" PROBE_LIBRARY);
	assert_true(process_run(&small));
	assert_true(report_number(&small, "peak_rss") < 16 * MIB);
	json_t *large = run_for_json(
	    ARGV("run", "size/64Mx1", "--scale=0.1", "--runs=1", "--peers=glibc"), true);

	assert_true(number_at(result_of(large, 0, "glibc"), "peak_rss_bytes") > 60 * MIB);
	assert_int_equal(munmap(memory, ballast), 0);
}

static void
measurement_is_stopped_at_the_timeout(NO_STATE)
{
	assert_child_ended(
	    child_exec(
		ARGV("run", "burst/64", "--scale=1000", "--timeout=0.5", "--peers=none"), NULL),
	    1, "burst/64 failed on uma: timed out");
}

static void
bad_options_are_named(NO_STATE)
{
	static const char *const cases[][2] = {
		{ "--nonsense", "'--nonsense'" },
		{ "--runs=1.5", "--runs takes a whole number" },
		{ "--scale=nan", "--scale takes a number" },
		{ "--peers=glibc,hoard", "'hoard'" },
		{ "--lib=lost=/no/such.so", "/no/such.so" },
		{ "--lib=a b=c", "--lib takes NAME=VALUE" },
		{ "--variant=v=no_such_key=1", "no_such_key" },
		{ "--variant=uma=debug=off", "two allocators are named uma" },
		{ "--variant=best=debug=off", "best is taken" },
		{ "--plot=/dev/null/charts", "--plot" },
		{ "no-such-row", "'no-such-row'" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++)
		assert_child_ended(child_exec(ARGV("run", "burst/64", TINY, cases[i][0]), NULL),
		    USAGE, cases[i][1]);
}

static void
tables_and_charts_show_the_rows(NO_STATE)
{
	char directory[] = "/tmp/uma-bench's charts-XXXXXX";

	if (program_path("gnuplot") == NULL)
		skip();
	assert_non_null(mkdtemp(directory));
	const struct child *child = child_exec(
	    ARGV("run", "idle/1-thread", "--scale=0.05", "--peers=glibc", "--plot", directory),
	    NULL);

	assert_child_ended(child, 0, "[1/1] idle/1-thread");
	assert_non_null(strstr(child->out, "idle/1-thread (MiB)"));
	assert_non_null(strstr(child->out, "uma vs best"));
	assert_int_equal(unlink(format("%s/memory.svg", directory)), 0);
	assert_int_equal(unlink(format("%s/idle-1-thread.svg", directory)), 0);
	assert_int_equal(rmdir(directory), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(debug_mode_is_set_against_a_malloc_that_is_libasans),
		cmocka_unit_test(sampling_is_set_against_the_same_allocator_without_it),
		cmocka_unit_test(every_row_runs_at_a_tiny_scale),
		cmocka_unit_test(ratios_follow_from_the_medians),
		cmocka_unit_test(median_and_spread_are_right),
		cmocka_unit_test(each_family_counts_once_in_a_mean),
		cmocka_unit_test(mean_is_also_given_without_realloc),
		cmocka_unit_test(markdown_has_the_form_of_the_performance_page),
		cmocka_unit_test(library_without_malloc_is_refused),
		cmocka_unit_test(any_process_on_the_wrong_malloc_fails_the_check),
		cmocka_unit_test(library_with_only_mi_names_gets_the_calls),
		cmocka_unit_test(free_sized_is_called_only_where_the_allocator_has_it),
		cmocka_unit_test(peak_rss_is_the_measured_process_s_own),
		cmocka_unit_test(measurement_is_stopped_at_the_timeout),
		cmocka_unit_test(bad_options_are_named),
		cmocka_unit_test(tables_and_charts_show_the_rows),
	};

	cpus_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
