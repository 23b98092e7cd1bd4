/*
 * trace_test.c: recording with `uma run --record`, and playing with `uma-bench replay`.
 */
#include <fcntl.h>
#include <ftw.h>
#include <jansson.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <uma/malloc.h>
#include <uma/stats.h>
#include <uma/vcpu.h>
#include <unistd.h>

#include "recorded.h"
#include "replay/planner.h"
#include "support/test.h"
#include "text.h"

#define TRACE "a, b.trace" /* Relative, and with what would split a setting. */
#define FIXTURE_BYTES 6144
#define UMA_FAILED 125

static char directory[] = "/tmp/uma-trace-test-XXXXXX";
static struct reader reader;

static const struct child *
record_to(const char *path, const char *name, const char *count)
{
	return child_exec((const char *[]){ UMA_COMMAND, "run", "--record", path, "--", RECORDED,
			      name, count, NULL },
	    NULL);
}

static void
record(const char *name, const char *count)
{
	assert_child_ended(record_to(TRACE, name, count), 0, NULL);
}

static const struct child *
replay(const char *path)
{
	return child_exec((const char *[]){ BENCH, "replay", path, "--runs=1", "--peers=glibc",
			      "--variant=kernel=policy=freebsd", "--json", NULL },
	    NULL);
}

static size_t
marked_mallocs(const char *path, enum ending ending)
{
	struct event event;
	size_t count = 0;

	reader_open(&reader, path);
	while (reader_next(&reader, &event))
		count += event.kind == TRACE_MALLOC && event.size == MARKED_SIZE;
	assert_int_equal(reader.ending, ending);
	return count;
}

static struct totals
totals_of(const char *path)
{
	FILE *plan = tmpfile();

	assert_non_null(plan);
	reader_open(&reader, path);
	struct totals totals = planner_run(&reader, plan);

	fclose(plan);
	return totals;
}

static size_t
size_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return (size_t)status.st_size;
}

static void
write_file(const char *path, const void *data, size_t bytes)
{
	FILE *file = fopen(path, "wb");

	assert_non_null(file);
	assert_int_equal(fwrite(data, 1, bytes, file), bytes);
	assert_int_equal(fclose(file), 0);
}

static uint8_t *
load_fixture(void)
{
	static uint8_t bytes[FIXTURE_BYTES];
	int fd = open(FIXTURE, O_RDONLY);

	assert_int_equal(size_of(FIXTURE), FIXTURE_BYTES);
	assert_int_equal(read(fd, bytes, sizeof(bytes)), sizeof(bytes));
	close(fd);
	return bytes;
}

static struct event
expect(enum trace_kind kind, uint64_t size)
{
	struct event event;

	assert_true(reader_next(&reader, &event));
	assert_int_equal(event.kind, kind);
	assert_int_equal(event.size, size);
	return event;
}

static void
expect_each_call(const char *path)
{
	struct event plain;

	reader_open(&reader, path);
	do
		assert_true(reader_next(&reader, &plain));
	while (plain.size != MARKED_SIZE);
	struct event zeroed = expect(TRACE_CALLOC, 3 * MARKED_SIZE);
	struct event aligned = expect(TRACE_ALIGNED, MARKED_SIZE);

	assert_int_equal(aligned.align_log2, 8);
	assert_int_equal(expect(TRACE_RESIZE_FROM, 0).address, plain.address);
	plain = expect(TRACE_RESIZE_TO, 1000 * MARKED_SIZE);
	expect(TRACE_RESIZE_FROM, 0);
	expect(TRACE_RESIZE_TO, 0);
	assert_int_equal(expect(TRACE_FREE, 0).address, zeroed.address);
	assert_int_equal(expect(TRACE_FREE, 0).address, plain.address);
	assert_int_equal(expect(TRACE_FREE, 0).address, aligned.address);
	fclose(reader.file);
}

static void
each_call_is_recorded_with_its_arguments(NO_STATE)
{
	record("each_call", "0");
	expect_each_call(TRACE);
	assert_string_equal(reader.header.program, RECORDED);
}

static const struct child *
record_zones(const char *name)
{
	const struct child *child = child_exec((const char *[]){ ZONED, name, NULL },
	    (const char *[]){ "UMA_RECORD=zones.trace", NULL });

	assert_child_ended(child, 0, NULL);
	assert_int_equal(rename("zones.trace", TRACE), 0);
	return child;
}

static struct event
expect_zone(const char *name, uint64_t size, uint32_t flags, uint32_t primary)
{
	struct event event = expect(TRACE_ZCREATE, size);

	assert_string_equal(event.name, name);
	assert_int_equal(
	    event.flags & ~(uint32_t)(UMA_ZONE_FIRSTTOUCH | UMA_ZONE_ROUNDROBIN), flags);
	assert_int_equal(event.primary, primary);
	return event;
}

static void
expect_call(uint32_t zone, enum trace_call call, uint64_t argument)
{
	struct event event = expect(TRACE_ZCALL, argument);

	assert_int_equal(event.zone, zone);
	assert_int_equal(event.call, call);
}

/* So many allocations, and then their frees in the same order. Returns the first address. */
static uint64_t
expect_items(uint32_t zone, size_t count, uint32_t flags)
{
	struct event events[3];

	for (size_t i = 0; i < count; i++) {
		events[i] = expect(TRACE_ZALLOC, 0);
		assert_int_equal(events[i].zone, zone);
		assert_int_equal(events[i].flags, flags);
	}
	for (size_t i = 0; i < count; i++)
		assert_int_equal(expect(TRACE_ZFREE, 0).address, events[i].address);
	return events[0].address;
}

static void
expect_each_zone_call(const char *path)
{
	reader_open(&reader, path);
	struct event plain = expect_zone("007", 100, UMA_ZONE_NOFREE, 0);

	assert_int_equal(plain.align_log2, 6);
	expect_call(plain.zone, TRACE_SET_INIT, true);
	struct event second =
	    expect_zone("a|b \033\xff", 100, UMA_ZONE_NOFREE | UMA_ZONE_SECONDARY, plain.zone);
	struct event numbers = expect_zone("true", 8, UMA_ZFLAG_CACHE, 0);
	struct event safe = expect_zone("safe", 32, 0, 0);

	assert_int_equal(second.callbacks, TRACE_HAS_CTOR);
	expect_call(safe.zone, TRACE_SET_SMR, 0);
	expect_call(plain.zone, TRACE_SET_MAXCACHE, 500);
	expect_call(plain.zone, TRACE_RESERVE, 2);
	expect_call(plain.zone, TRACE_PREALLOC, 10);
	for (unsigned int i = 0; i < INLINE_PAIRS; i++)
		expect_items(plain.zone, 1, M_WAITOK);
	expect_items(plain.zone, 3, M_NOWAIT | M_ZERO);
	expect_items(second.zone, 1, M_WAITOK);
	assert_int_equal(expect_items(numbers.zone, 3, M_NOWAIT), (UINT64_MAX >> 1) + 2);
	expect_items(safe.zone, 1, M_WAITOK);
	expect_call(plain.zone, TRACE_RECLAIM, UMA_RECLAIM_TRIM);
	expect_call(0, TRACE_RECLAIM, UMA_RECLAIM_DRAIN);
	expect_call(second.zone, TRACE_DESTROY, 0);
	expect_call(expect_zone("scarce", 256, 0, 0).zone, TRACE_SET_MAX, ZONE_LIMIT_ITEMS);
	fclose(reader.file);
}

static void
each_call_on_a_zone_is_recorded_with_its_arguments(NO_STATE)
{
	record_zones("sample");
	expect_each_zone_call(TRACE);
	assert_int_equal(totals_of(TRACE).zone_failures, 1);
}

static void
childs_trace_describes_the_zones_that_it_inherits(NO_STATE)
{
	const char *path = format("zones.trace.%s", record_zones("inherited")->out);

	reader_open(&reader, path);
	uint32_t primary = expect_zone("primary", 48, 0, 0).zone;

	expect_call(expect_zone("inherited", 48, UMA_ZONE_SECONDARY, primary).zone, TRACE_SET_MAX,
	    ZONE_LIMIT_ITEMS);
	fclose(reader.file);
	assert_int_equal(totals_of(path).unknown_frees, 1);
	assert_child_ended(replay(path), 0, "replay/trace");
}

static void
threads_are_recorded_in_an_order_that_happened(NO_STATE)
{
	record("hand_over", "20000");
	const struct totals totals = totals_of(TRACE);

	assert_int_equal(reader.threads, PRODUCERS + 1);
	assert_int_equal(totals.resizes, PRODUCERS * 20000);
	/* libc has a block for the helper, which the last producer joins. */
	assert_in_range(totals.cross_thread_frees, PRODUCERS * 20000, PRODUCERS * 20001);
	assert_int_equal(totals.unknown_frees, 0);
	assert_child_ended(replay(TRACE), 0, "replay/trace");
}

static void
each_process_and_each_program_has_its_own_trace(NO_STATE)
{
	const struct child *child = record_to(TRACE, "fork_and_exec", "5000");
	const char *forked = format(TRACE ".%s", child->out);

	assert_child_ended(child, 0, NULL);
	assert_int_equal(marked_mallocs(TRACE, ENDING_WHOLE), 5000);
	assert_int_equal(marked_mallocs(forked, ENDING_CUT), 7);
	assert_int_equal(totals_of(forked).unknown_frees, 1);
	assert_int_equal(marked_mallocs(format("%s.2", forked), ENDING_WHOLE), 11);
}

static void
kill_loses_no_call_and_replay_says_it_was_cut(NO_STATE)
{
	assert_child_ended(record_to(TRACE, "killed", "12345"), 128 + SIGKILL, NULL);
	assert_int_equal(marked_mallocs(TRACE, ENDING_CUT), 12345);
	assert_child_ended(replay(TRACE), 0, TRACE " was cut short");
}

static void
program_may_close_every_descriptor_and_leave_its_directory(NO_STATE)
{
	record("like_a_daemon", "100000");
	assert_int_equal(marked_mallocs(TRACE, ENDING_WHOLE), 100000);
}

static void
lack_of_space_stops_the_trace_and_not_the_program(NO_STATE)
{
	assert_child_ended(record_to(TRACE, "out_of_space", "100000"), 0, "stopped recording");
	assert_in_range(marked_mallocs(TRACE, ENDING_STOPPED), 10000, 20000);
	assert_child_ended(replay(TRACE), 0, "recording stopped: File too large");
}

static void
file_that_takes_the_traces_name_is_left_alone(NO_STATE)
{
	assert_child_ended(record_to(TRACE, "replaced", "100000"), 0, "stopped recording");
	assert_int_equal(size_of(TRACE), 0);
}

static void
recording_is_compact_and_takes_constant_memory(NO_STATE)
{
	const size_t calls = 2 * (2000000 + 2000000 / 4);
	const struct child *child = record_to(TRACE, "print_growth", "2000000");

	assert_child_ended(child, 0, NULL);
	assert_in_range(size_of(TRACE), calls, 3 * calls);
	assert_in_range(strtoul(child->out, NULL, 10) * KIB, 0, 2 * MIB);
}

static void
command_replaces_only_a_trace_that_is_not_in_use(NO_STATE)
{
	write_file("notes", "mine", 4);
	assert_child_ended(record_to("notes", "plain", "1"), UMA_FAILED, "not a trace");
	assert_int_equal(size_of("notes"), 4);
	assert_child_ended(record_to("no/such", "plain", "1"), UMA_FAILED, "No such file");
	assert_child_ended(record_to("/dev/null", "plain", "1"), UMA_FAILED, "not a regular file");
	/* The outer command's shell is still recording when the inner one starts. */
	assert_child_ended(
	    child_exec((const char *[]){ UMA_COMMAND, "run", "--record", TRACE, "sh", "-c",
			   "\"$0\" run --record \"$1\" true; exit", UMA_COMMAND, TRACE, NULL },
		NULL),
	    UMA_FAILED, "another process is using it");
}

static void
mistyped_program_leaves_the_old_trace(NO_STATE)
{
	record("plain", "5");
	assert_child_ended(
	    child_exec(
		(const char *[]){ UMA_COMMAND, "run", "--record", TRACE, "./missing", NULL }, NULL),
	    127, "cannot run");
	assert_int_equal(marked_mallocs(TRACE, ENDING_WHOLE), 5);
}

static void
variable_that_names_no_regular_file_is_reported(NO_STATE)
{
	assert_int_equal(mkfifo("pipe", 0600), 0);
	assert_child_ended(
	    child_exec((const char *[]){ UMA_COMMAND, "run", RECORDED, "plain", "1", NULL },
		(const char *[]){ "UMA_RECORD=pipe", NULL }),
	    0, "pipe: it is not a regular file");
}

/* Never record this fixture again: it stands for the traces that users have stored. */
static void
stored_trace_of_version_1_opens_whole(NO_STATE)
{
	const struct child *child = replay(FIXTURE);
	json_t *document = json_loads(child->out, 0, NULL);
	json_t *expected =
	    json_loads("{\"version\": 1, \"program\": \"./recorded\", \"pid\": 1497, "
		       "\"complete\": true, \"threads\": 4, \"allocations\": 337, "
		       "\"resizes\": 331, \"frees\": 333, \"cross_thread_frees\": 330, "
		       "\"unknown_frees\": 0, \"peak_live_bytes\": 780108}",
		0, NULL);
	double uma = 0, kernel = 0, glibc = 0;

	assert_child_ended(child, 0, "replay/trace");
	assert_null(strstr(child->err, "cut short"));
	assert_true(json_equal(json_object_get(document, "trace"), expected));
	assert_int_equal(
	    json_unpack(document, "{s[{s{s{sf}s{sf}s{sf}}}]}", "rows", "results", "uma", "median",
		&uma, "kernel", "median", &kernel, "glibc", "median", &glibc),
	    0);
	assert_true(uma > 0 && kernel > 0 && glibc > 0);
	json_decref(document);
	json_decref(expected);
	expect_each_call(FIXTURE);
}

/* Nor this one. */
static void
stored_trace_of_version_2_opens_whole(NO_STATE)
{
	const struct child *child = replay(ZONE_FIXTURE);
	json_t *document = json_loads(child->out, 0, NULL);
	int version = 0, zones = 0, allocations = 0, frees = 0, failures = 0, crossed = 0;

	assert_child_ended(child, 0, "replay/trace");
	assert_int_equal(
	    json_unpack(document, "{s{si si si si si si}}", "trace", "version", &version, "zones",
		&zones, "zone_allocations", &allocations, "zone_frees", &frees, "zone_failures",
		&failures, "cross_thread_frees", &crossed),
	    0);
	assert_true(version == 2 && zones == 5 && allocations == 408 && frees == 408 &&
	    failures == 1 && crossed == 100);
	json_decref(document);
	expect_each_zone_call(ZONE_FIXTURE);
}

/* `form` is an option, such as --json. */
static const char *
replay_virtually(const char *path, const char *form)
{
	const struct child *child =
	    child_exec((const char *[]){ BENCH, "replay", path, "--virtual", form,
			   "--variant=bare=bucket_max_items=0", "--variant=kernel=policy=freebsd",
			   "--variant=tight=memory_limit=2M", NULL },
		NULL);

	assert_child_ended(child, 0, NULL);
	return format("%s", child->out);
}

/* Of a zone, or of all calls if that is NULL. */
static json_int_t
counted(const char *report, const char *variant, const char *zone, const char *figure)
{
	json_t *document = json_loads(report, 0, NULL), *figures = NULL;
	json_int_t count = 0;

	assert_int_equal(json_unpack(document, "{s{s{s{so}}}}", "virtual", "results", variant,
			     zone != NULL ? "zones" : "totals", &figures),
	    0);
	assert_int_equal(json_unpack(zone != NULL ? json_object_get(figures, zone) : figures,
			     "{sI}", figure, &count),
	    0);
	json_decref(document);
	return count;
}

static void
virtual_replay_counts_each_zone_under_each_policy(NO_STATE)
{
	const char *report = replay_virtually(ZONE_FIXTURE, "--json");

	/* Out of order, the other thread's frees would have let the refused allocation through. */
	assert_int_equal(counted(report, "uma", "scarce", "failures"), 1);
	assert_int_equal(counted(report, "uma", "scarce", "requests"), 3 * ZONE_LIMIT_ITEMS / 2);
	assert_int_equal(counted(report, "bare", NULL, "peak_cached_bytes"), 0);
	assert_true(counted(report, "uma", "007", "peak_cached_bytes") > 0);
	assert_true(counted(report, "uma", "007", "keg_locks") < INLINE_PAIRS / 4);
	assert_true(counted(report, "bare", "007", "keg_locks") / 2 >= INLINE_PAIRS);
	assert_int_equal(counted(report, "uma", "a|b ??", "requests"), 1);
	assert_non_null(
	    strstr(replay_virtually(ZONE_FIXTURE, "--markdown"), "| a\\|b \\?\\?: bare |"));
}

static void
virtual_replay_is_the_same_in_every_run(NO_STATE)
{
	record("hand_over", "5000");
	const char *report = replay_virtually(TRACE, "--json");

	assert_string_equal(replay_virtually(TRACE, "--json"), report);
	assert_true(counted(report, "bare", NULL, "contentions") >
	    counted(report, "uma", NULL, "contentions"));
	assert_int_equal(counted(report, "uma", NULL, "failures"), 0);
}

static void
allocate_on_the_stepped_clock(void *unused)
{
	(void)unused;
	uma_clock_step(0);
	REQUIRE((uintptr_t)uma_malloc(1) % GIB < 8 * MIB);
}

/* Or in some runs it would cross into another leaf of the page map, at the cost of system calls. */
static void
heap_starts_at_the_same_offset_in_every_run(NO_STATE)
{
	assert_child_ended(child_run(allocate_on_the_stepped_clock, NULL), 0, NULL);
}

static void
virtual_replay_goes_on_after_a_failure(NO_STATE)
{
	record("too_large_for_2_mib", "0");
	const char *report = replay_virtually(TRACE, "--json");

	assert_int_equal(counted(report, "uma", NULL, "failures"), 0);
	assert_int_equal(counted(report, "tight", NULL, "failures"), 2);
}

static void
truncated_file_gives_the_calls_of_its_whole_blocks(NO_STATE)
{
	size_t before = 0;

	for (size_t bytes = TRACE_BLOCK_BYTES; bytes <= FIXTURE_BYTES - TRACE_BLOCK_BYTES;
	    bytes += TRACE_BLOCK_BYTES / 4) {
		write_file(TRACE, load_fixture(), bytes);
		size_t count = marked_mallocs(TRACE, ENDING_CUT);

		assert_int_equal(
		    count > before, bytes > TRACE_BLOCK_BYTES && bytes % TRACE_BLOCK_BYTES == 0);
		before = count;
	}
	assert_child_ended(replay(TRACE), 0, "was cut short");
}

static void
read_all(void *path)
{
	totals_of(path);
}

static void
changed_byte_is_refused_by_name_and_offset(NO_STATE)
{
	uint8_t *bytes = load_fixture();

	for (size_t at = 0; at < FIXTURE_BYTES; at += at % TRACE_BLOCK_BYTES < 16 ? 1 : 48) {
		bytes[at] ^= 0x10;
		write_file(TRACE, bytes, FIXTURE_BYTES);
		bytes[at] ^= 0x10;
		const struct child *child = child_run(read_all, TRACE);
		const char *offset = strstr(child->err, "at offset ");

		assert_child_ended(child, 1, TRACE ": ");
		assert_non_null(offset);
		assert_int_equal(
		    strtoul(offset + strlen("at offset "), NULL, 10) / TRACE_BLOCK_BYTES,
		    at / TRACE_BLOCK_BYTES);
	}
}

static void
missing_or_blank_block_is_refused(NO_STATE)
{
	uint8_t *bytes = load_fixture();

	memmove(bytes + 2048, bytes + 3072, FIXTURE_BYTES - 3072);
	write_file(TRACE, bytes, FIXTURE_BYTES - TRACE_BLOCK_BYTES);
	assert_child_ended(replay(TRACE), 1, TRACE ": damaged at offset 2048");
	memset(bytes + 2048, 0, TRACE_BLOCK_BYTES);
	write_file(TRACE, bytes, FIXTURE_BYTES);
	assert_child_ended(replay(TRACE), 1, TRACE ": damaged at offset 3072");
}

static void
foreign_file_or_later_version_is_refused(NO_STATE)
{
	uint8_t *bytes = load_fixture();

	assert_child_ended(replay(RECORDED), 1, "recorded: not a trace");
	write_file(TRACE, "", 0);
	assert_child_ended(replay(TRACE), 1, TRACE ": not a trace");
	bytes[offsetof(struct trace_header, version)] = 99;
	write_file(TRACE, bytes, FIXTURE_BYTES);
	assert_child_ended(replay(TRACE), 1, TRACE ": version 99 at offset 8");
}

static int
enter_directory(NO_STATE)
{
	return mkdtemp(directory) != NULL ? chdir(directory) : -1;
}

static int
remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static int
remove_directory(NO_STATE)
{
	return nftw(directory, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_call_is_recorded_with_its_arguments),
		cmocka_unit_test(each_call_on_a_zone_is_recorded_with_its_arguments),
		cmocka_unit_test(childs_trace_describes_the_zones_that_it_inherits),
		cmocka_unit_test(threads_are_recorded_in_an_order_that_happened),
		cmocka_unit_test(each_process_and_each_program_has_its_own_trace),
		cmocka_unit_test(kill_loses_no_call_and_replay_says_it_was_cut),
		cmocka_unit_test(program_may_close_every_descriptor_and_leave_its_directory),
		cmocka_unit_test(lack_of_space_stops_the_trace_and_not_the_program),
		cmocka_unit_test(file_that_takes_the_traces_name_is_left_alone),
		cmocka_unit_test(recording_is_compact_and_takes_constant_memory),
		cmocka_unit_test(command_replaces_only_a_trace_that_is_not_in_use),
		cmocka_unit_test(mistyped_program_leaves_the_old_trace),
		cmocka_unit_test(variable_that_names_no_regular_file_is_reported),
		cmocka_unit_test(stored_trace_of_version_1_opens_whole),
		cmocka_unit_test(stored_trace_of_version_2_opens_whole),
		cmocka_unit_test(virtual_replay_counts_each_zone_under_each_policy),
		cmocka_unit_test(virtual_replay_is_the_same_in_every_run),
		cmocka_unit_test(heap_starts_at_the_same_offset_in_every_run),
		cmocka_unit_test(virtual_replay_goes_on_after_a_failure),
		cmocka_unit_test(truncated_file_gives_the_calls_of_its_whole_blocks),
		cmocka_unit_test(changed_byte_is_refused_by_name_and_offset),
		cmocka_unit_test(missing_or_blank_block_is_refused),
		cmocka_unit_test(foreign_file_or_later_version_is_refused),
	};

	return cmocka_run_group_tests(tests, enter_directory, remove_directory);
}
