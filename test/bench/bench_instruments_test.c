/*
 * bench_instruments_test.c: the counts and verdicts, on memory and allocators of known faults.
 * known.
 */
#include <math.h>
#include <sys/mman.h>

#include "common.h"
#include "document.h"
#include "run.h"
#include "text.h"
#include "worker/peak.h"

#define REGION (32 * MIB)
#define HUGE_BYTES (2 * MIB)
#define NOBODY 65534
/* On one thread, it callocs and writes large blocks, and then grows them. */
#define SEED "34"
#define ONE_SHAPE "shapes", "--first=" SEED, "--count=1", "--scale=0.002"
#define FAULTY(name) "--lib=" name "=" FAULTY_DIRECTORY "/libbench_" name ".so"

static char *
map_region(int advice)
{
	char *base = mmap(
	    NULL, REGION + HUGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(base != MAP_FAILED);
	base += -(uintptr_t)base % HUGE_BYTES;
	madvise(base, REGION, advice);
	return base;
}

static void
assert_mib_apart(size_t after, size_t before, double expected)
{
	double mib = ((double)after - (double)before) / MIB;

	if (fabs(mib - expected) > 2)
		fail_msg("%.1f MiB, not %.0f", mib, expected);
}

static size_t
huge_bytes(void)
{
	return status_bytes("/proc/self/smaps_rollup", "AnonHugePages:");
}

static void
huge_page_that_is_purged_in_part_counts_whole(NO_STATE)
{
	size_t page = (size_t)getpagesize(), huge_before = huge_bytes();
	struct held before = held_by(getpid());
	char *region = memset(map_region(MADV_HUGEPAGE), 1, REGION);

	if (!before.frames || huge_bytes() - huge_before < REGION)
		skip();
	assert_mib_apart(held_by(getpid()).bytes, before.bytes, 32);
	for (size_t offset = 0; offset < REGION; offset += HUGE_BYTES)
		assert_int_equal(
		    madvise(region + offset + page, HUGE_BYTES - page, MADV_DONTNEED), 0);
	struct held purged = held_by(getpid());

	assert_mib_apart(purged.bytes, before.bytes, 32);
	assert_mib_apart(purged.unseen, before.unseen, 32);
	assert_int_equal(munmap(region, REGION), 0);
	assert_mib_apart(held_by(getpid()).bytes, before.bytes, 0);
}

static void
zero_page_is_free_but_its_page_tables_are_not(NO_STATE)
{
	size_t page = (size_t)getpagesize(), reach = page * (page / sizeof(uint64_t));
	size_t bytes = 8 * MIB / page * reach, before = held_by(getpid()).bytes;
	volatile char *region =
	    mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	assert_true(region != MAP_FAILED);
	madvise((void *)region, bytes, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < bytes; offset += reach / 4)
		assert_int_equal(region[offset], 0);
	assert_mib_apart(held_by(getpid()).bytes, before, 8);
	assert_int_equal(munmap((void *)region, bytes), 0);
}

static void
lazy_pages_count_neither_now_nor_in_a_later_peak(NO_STATE)
{
	char *lent = map_region(MADV_NOHUGEPAGE), *brief = map_region(MADV_NOHUGEPAGE);
	size_t before = held_by(getpid()).bytes;

	assert_int_equal(madvise(memset(lent, 1, REGION), REGION, MADV_FREE), 0);
	struct held now = peak_mark();

	assert_mib_apart(now.bytes, before, 0);
	assert_mib_apart(now.lazy, 0, 32);
	assert_int_equal(munmap(memset(brief, 1, REGION), REGION), 0);
	peak_mark();
	assert_mib_apart(peak_held().bytes, before, 32);
	memset(lent, 2, REGION);
	assert_mib_apart(held_by(getpid()).bytes, before, 32);
	assert_int_equal(munmap(lent, REGION), 0);
}

static void
count_without_rights(void *unused)
{
	(void)unused;
	if (geteuid() == 0 && setuid(NOBODY) != 0)
		_exit(EXIT_FAILURE);
	size_t before = held_by(getpid()).bytes;

	memset(map_region(MADV_NOHUGEPAGE), 1, REGION);
	struct held held = held_by(getpid());

	fprintf(
	    stderr, "frames %d, %.0f regions", held.frames, (double)(held.bytes - before) / REGION);
}

static void
count_says_when_it_has_only_rss(NO_STATE)
{
	assert_child_ended(child_run(count_without_rights, NULL), 0, "frames 0, 1 regions");
}

/* The moments at which the allocator broke the rule. */
static const char *
broken_by(json_t *document, const char *name)
{
	const char *moments = "";
	json_t *each;
	size_t i;

	json_array_foreach (json_object_get(document, "violations"), i, each)
		if (strcmp(text_at(each, "allocator"), name) == 0)
			moments = format("%s%s ", moments, text_at(each, "moment"));
	return moments;
}

static void
shapes_catch_a_hoard_and_a_peak_inside_realloc(NO_STATE)
{
	json_t *document = run_for_json(
	    ARGV(ONE_SHAPE, FAULTY("HOARDS"), FAULTY("SPIKES"), FAULTY("LENDS"), FAULTY("STALLS")),
	    false);

	assert_int_equal(json_array_size(json_object_get(document, "failures")), 0);
	assert_string_equal(broken_by(document, "HOARDS"), "peak rest ");
	assert_string_equal(broken_by(document, "SPIKES"), "peak ");
	assert_string_equal(broken_by(document, "LENDS"), "peak ");
	assert_string_equal(broken_by(document, "STALLS"), "");
}

static void
shapes_catch_wrong_contents(NO_STATE)
{
	const struct child *child =
	    child_exec(ARGV(ONE_SHAPE, FAULTY("DIRTIES"), FAULTY("FORGETS")), NULL);

	assert_child_ended(child, 1, "FORGETS");
	assert_non_null(
	    strstr(child->out, "DIRTIES: exit status 1: shaper: a block from calloc was not zero"));
	assert_non_null(
	    strstr(child->out, "FORGETS: exit status 1: shaper: a block lost its contents"));
	assert_non_null(strstr(child->out, "Failures: 2."));
}

static json_t *
play_on_glibc(const char *seed)
{
	struct process process = {};
	json_t *steps = json_array();

	WORDS_ADD(&process.argv, SHAPER, seed, "0.001", "0", "0");
	assert_true(process_run(&process));
	for (const char *step, *cursor = process.report; (step = report_next(&cursor, "step"));)
		json_array_append_new(steps, json_string(step + strspn(step, "0123456789 ")));
	return steps;
}

static void
seed_decides_the_shape(NO_STATE)
{
	for (unsigned int seed = 1; seed <= 8; seed++) {
		json_t *steps = play_on_glibc(format("%u", seed));

		assert_true(json_equal(steps, play_on_glibc(format("%u", seed))));
		assert_false(json_equal(steps, play_on_glibc(format("%u", seed + 1))));
	}
}

static void
baseline_is_reused_only_under_the_same_conditions(NO_STATE)
{
	const char *path = format("%s/baseline-%d.json", FAULTY_DIRECTORY, getpid());
	const char *option = format("--baseline=%s", path);

	run_for_json(ARGV(ONE_SHAPE, FAULTY("HOARDS"), option), false);
	json_t *baseline = json_load_file(path, 0, NULL);

	/* A forged peak shows whether the file was used. */
	json_object_set_new(json_object_get(baseline, SEED), "peak", json_real(1024));
	assert_int_equal(json_dump_file(baseline, path, 0), 0);
	json_t *same = run_for_json(ARGV(ONE_SHAPE, FAULTY("HOARDS"), option), false);
	json_t *other =
	    run_for_json(ARGV(ONE_SHAPE, FAULTY("HOARDS"), option, "--scale=0.003"), false);

	assert_string_equal(broken_by(same, "HOARDS"), "rest ");
	assert_string_equal(broken_by(other, "HOARDS"), "peak rest ");
	assert_int_equal(unlink(path), 0);
}

static void
one_slow_call_is_the_longest_but_not_the_p99_9(NO_STATE)
{
	json_t *rows = json_object_get(
	    run_for_json(ARGV("run", "stall/evict-p99.9", "stall/evict-longest", "--scale=0.001",
			     "--runs=1", "--peers=none", FAULTY("STALLS")),
		true),
	    "rows");
	double us[2];

	for (size_t i = 0; i < LENGTH(us); i++)
		us[i] = number_at(
		    json_object_get(json_object_get(json_array_get(rows, i), "results"), "STALLS"),
		    "median");
	assert_true(us[0] > 0 && us[0] < 100000);
	assert_true(us[1] >= 200000);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lazy_pages_count_neither_now_nor_in_a_later_peak),
		cmocka_unit_test(huge_page_that_is_purged_in_part_counts_whole),
		cmocka_unit_test(zero_page_is_free_but_its_page_tables_are_not),
		cmocka_unit_test(count_says_when_it_has_only_rss),
		cmocka_unit_test(shapes_catch_a_hoard_and_a_peak_inside_realloc),
		cmocka_unit_test(shapes_catch_wrong_contents),
		cmocka_unit_test(seed_decides_the_shape),
		cmocka_unit_test(baseline_is_reused_only_under_the_same_conditions),
		cmocka_unit_test(one_slow_call_is_the_longest_but_not_the_p99_9),
	};

	cpus_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
