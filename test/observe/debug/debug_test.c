/*
 * debug_test.c: plants each kind of bug in a child, and reads the report.
 */
#include <signal.h>
#include <unistd.h>

#include "report.h"
#include "support/proc.h"

#define ABORTED (128 + SIGABRT)
/* musl and the sanitizers' runtimes leave blocks of their own. */
#if defined(__GLIBC__) && !HAS_SANITIZER
#define ALL_LEAKS "320 bytes in 8 blocks not freed"
#else
#define ALL_LEAKS "blocks not freed"
#endif
#define ALLOCATED "allocated at:", " make_it"
#define FREED "freed at:", " drop_it", " dangling"
#define DRAWS 3000

static const struct source {
	const char *kind, *size, *subject, *last_byte, *past_end;
} sources[] = {
	{ "zone", "37", "(37 bytes, zone widgets)", " + 36 = 0x2a", " + 37 = 0x2a" },
	{ "malloc", "48", "(48 bytes, malloc)", " + 47 = 0x2a", " + 48 = 0x2a" },
	{ "type", "5000", "(5000 bytes, malloc type apples)", " + 4999 =", " + 5000 =" },
	{ "malloc", "524288", "(524288 bytes, malloc)", " + 524287 =", " + 524288 =" },
	{ "type", "9000000", "(9000000 bytes, malloc type apples)",
	    " + 8999999 =", " + 9000000 =" },
};

#define EACH_SOURCE(each)                    \
	const struct source *each = sources; \
	(each) < sources + LENGTH(sources);  \
	(each)++

static const struct child *
plant_with(const char *settings, const char *bug, const char *kind, const char *size)
{
	char variable[256];

	snprintf(variable, sizeof(variable), "UMA_CONF=%s", settings);
	return child_exec(
	    (const char *[]){ PLANTED, bug, kind, size, NULL }, (const char *[]){ variable, NULL });
}

static const struct child *
plant(const char *bug, const char *kind, const char *size)
{
	return plant_with("debug=on", bug, kind, size);
}

static size_t
marks_in(const struct child *child)
{
	size_t marks = 0;

	assert_child_ended(child, 0, NULL);
	assert_int_equal(strlen(child->out), DRAWS);
	for (const char *mark = child->out; *mark != '\0'; mark++)
		marks += *mark == 'x';
	return marks;
}

static void
second_free_names_the_owner_and_three_backtraces(NO_STATE)
{
	for (EACH_SOURCE(each))
		assert_said(plant("free_twice", each->kind, each->size), ABORTED,
		    "uma: Duplicate free of 0x", each->subject, ALLOCATED, FREED,
		    "found at:", " main");
}

static void
second_free_is_caught_by_every_way_to_free(NO_STATE)
{
	assert_said(plant("free_batch_twice", "zone", "40"), ABORTED, "Duplicate free", "widgets");
	assert_said(plant("retire_twice", "zone", "40"), ABORTED, "Duplicate free", "zone shared");
	assert_said(plant("realloc_freed", "malloc", "40"), ABORTED, "Duplicate free", FREED);
}

static void
quarantine_keeps_a_stale_pointer_stale(NO_STATE)
{
	assert_said(plant("free_twice_after_reuse", "malloc", "40"), ABORTED, "Duplicate free");
}

static void
large_block_keeps_its_history_after_quarantine(NO_STATE)
{
	assert_said(plant_with("debug=on,debug_quarantine=0", "free_twice", "malloc", "524288"),
	    ABORTED, "Duplicate free", "(large, malloc)", ALLOCATED, FREED);
}

static void
free_of_an_inner_address_names_the_block(NO_STATE)
{
	for (EACH_SOURCE(each))
		assert_said(plant("free_inside", each->kind, each->size), ABORTED,
		    "Unaligned free of 0x", each->subject, " + 16", ALLOCATED);
}

static void
free_of_a_foreign_address_says_where(NO_STATE)
{
	assert_said(plant("free_foreign", "zone", "40"), ABORTED, "Invalid free of 0x",
	    "zone widgets", "found at:", " drop_it");
	assert_said(plant("free_foreign", "malloc", "40"), ABORTED, "not from this heap",
	    "found at:", " drop_it");
}

static void
free_to_the_wrong_owner_names_both(NO_STATE)
{
	assert_said(plant("free_to_other_zone", "zone", "40"), ABORTED, "zone widgets)",
	    "wrong owner, zone others", ALLOCATED);
	assert_said(plant("free_to_secondary", "zone", "40"), ABORTED, "zone widgets)",
	    "wrong owner, zone second");
	assert_said(
	    plant("free_to_malloc", "zone", "40"), ABORTED, "zone widgets)", "wrong owner, malloc");
	assert_said(plant("free_to_other_zone", "malloc", "40"), ABORTED, "malloc)",
	    "wrong owner, zone others");
	assert_said(plant("free_to_other_type", "type", "40"), ABORTED, "malloc type apples)",
	    "wrong owner, malloc type pears");
}

static void
write_after_free_is_found_at_the_next_allocation_or_at_exit(NO_STATE)
{
	static const char *const bugs[] = { "write_freed", "write_freed_then_exit" };

	if (getpagesize() > 4096)
		SKIP_IF_EMULATED(); /* Large blocks are checked through mincore(). */
	for (size_t i = 0; i < LENGTH(bugs); i++)
		for (EACH_SOURCE(each))
			assert_said(plant(bugs[i], each->kind, each->size), ABORTED,
			    "Memory modified after free 0x", each->subject, each->last_byte,
			    ALLOCATED, FREED);
}

static void
write_after_free_is_found_when_the_slab_goes(NO_STATE)
{
	assert_said(plant("write_freed_then_reclaim", "zone", "40"), ABORTED,
	    "Memory modified after free", "widgets");
}

static void
write_to_where_realloc_moved_from_is_found(NO_STATE)
{
	assert_said(plant("write_moved", "malloc", "40"), ABORTED, "Memory modified after free");
}

static void
write_one_byte_past_the_end_is_found(NO_STATE)
{
	for (EACH_SOURCE(each))
		assert_said(plant("write_past_end", each->kind, each->size), ABORTED,
		    "Memory modified past the end of 0x", each->subject, each->past_end, ALLOCATED);
	assert_said(plant("write_past_end_then_exit", "malloc", "40"), ABORTED, "past the end");
}

#define EACH_SMALL_SOURCE(each)              \
	const struct source *each = sources; \
	(each) < sources + 3;                \
	(each)++
#define UNDERFLOW "Memory modified before the start of 0x"

static void
write_before_the_start_is_found_at_the_free(NO_STATE)
{
	for (EACH_SMALL_SOURCE(each))
		if (strcmp(each->kind, "zone") != 0) /* Its item may be the first in a slab. */
			assert_said(plant("write_before_start", each->kind, each->size), ABORTED,
			    UNDERFLOW, each->subject, " - 1 = 0x2a", ALLOCATED,
			    "found at:", " drop_it");
}

static void
underflow_is_not_blamed_on_the_neighbour(NO_STATE)
{
	static const char *const bugs[] = { "write_before_start_then_free_neighbour",
		"underrun_then_free_neighbour", "underrun_into_freed_neighbour" };

	for (size_t i = 0; i < LENGTH(bugs); i++) {
		for (EACH_SMALL_SOURCE(each)) {
			const struct child *child = plant(bugs[i], each->kind, each->size);

			assert_said(
			    child, ABORTED, UNDERFLOW, each->subject, ALLOCATED, " make_the_other");
			assert_null(strstr(strstr(child->err, "uma: ") + 1, "uma: "));
		}
	}
}

static void
overflow_is_not_blamed_on_the_neighbour(NO_STATE)
{
	for (EACH_SMALL_SOURCE(each)) {
		const struct child *child =
		    plant("overrun_then_free_neighbour", each->kind, each->size);

		assert_said(child, ABORTED, "past the end of", each->past_end, ALLOCATED);
		assert_null(strstr(child->err, "make_the_other"));
		assert_said(plant("overrun_the_whole_gap", each->kind, each->size), ABORTED,
		    "may have come from there", " make_the_other", "past the end of",
		    each->past_end);
	}
}

static void
unfreed_blocks_are_listed_by_stack_largest_first(NO_STATE)
{
	const struct child *child = plant_with("debug_leaks=on", "leak_at_exit", "malloc", "40");

	assert_said(child, 0, "planted (process ", ALL_LEAKS, "Leak of 200 bytes in 5 blocks",
	    ALLOCATED, " make_the_other", "Leak of 120 bytes in 3 blocks", ALLOCATED,
	    " leak_at_exit");
	assert_null(strstr(child->err, "dangling"));
	assert_null(strstr(child->err, "#0 alloc_slow"));
	assert_said(plant_with("debug_leaks=on", "leak_at_exit", "type", "400000"), 0,
	    "Leak of 2000000 bytes in 5 blocks", " make_the_other",
	    "Leak of 1200000 bytes in 3 blocks");
	assert_said(plant_with("debug_leaks=on", "leak_beside_a_thread", "malloc", "4000"), 0,
	    "Leak of 20000 bytes in 5 blocks", "Leak of 12000 bytes in 3 blocks");
	assert_child_ended(plant("leak_at_exit", "malloc", "40"), 0, NULL);
	child = plant_with("debug_leaks=on", "leak_at_exit", "zone", "40");
	assert_int_equal(child->status, 0);
	assert_null(strstr(child->err, "leak_at_exit"));
}

static const struct child *
shell(const char *script)
{
	return child_exec(
	    (const char *[]){ "/bin/sh", "-c", script, "sh", PLANTED, UMA_COMMAND, NULL }, NULL);
}

/* What the script prints is on stderr, with the shell's own words for a signal left out. */
#define IN_NEW_DIRECTORY(script) \
	shell("exec >&2 2>/dev/null; cd \"$(mktemp -d)\"; " script "; rm -r \"$PWD\"")

static void
a_daemons_reports_reach_the_report_file(NO_STATE)
{
	assert_said(IN_NEW_DIRECTORY("echo old >log; export UMA_CONF=debug=on,report_file=log;"
				     "\"$1\" free_twice_as_a_daemon malloc 40; cat log"),
	    0, "old\n[", "] uma: Duplicate free of", ALLOCATED, FREED, "]   found at:");
	assert_said(
	    IN_NEW_DIRECTORY("\"$2\" run -c report_file=log.%p \"$1\" free_foreign malloc 40 &"
			     "wait; cat log.$!; ls | wc -l"),
	    0, "] uma: free of 0x", "not from this heap\n1\n");
}

static void
a_report_that_cannot_reach_its_file_goes_to_stderr(NO_STATE)
{
	assert_said(plant_with("debug=on,report_file=/nowhere/log", "free_twice", "malloc", "40"),
	    ABORTED, "report_file: /nowhere/ does not exist", "\numa: Duplicate free");
	assert_said(plant_with("debug=on,report_file=/dev/full", "free_twice", "malloc", "40"),
	    ABORTED, "uma: Duplicate free");
}

static void
check_at_exit_outwaits_the_helper_thread(NO_STATE)
{
	SKIP_IF_EMULATED(); /* The emulator's own threads are counted. */
	if (access("/proc/self", F_OK) != 0)
		skip(); /* Without it, none can be. */
	assert_said(
	    plant("write_past_end_after_a_thread", "malloc", "40"), ABORTED, "past the end");
}

static void
leaks_are_reported_with_their_origin(NO_STATE)
{
	assert_said(plant("leak", "zone", "40"), 0, "Leak of 0x", "zone widgets) and 2 more",
	    ALLOCATED, "Freed UMA keg (widgets) was not empty (3 items)");
	assert_said(plant("leak", "type", "40"), 0, "Leak of 0x", "apples) and 2 more", ALLOCATED,
	    "memory type apples leaked memory on destroy (3 allocations, 120 bytes leaked)");
	assert_said(plant("leak", "type", "400000"), 0,
	    "(400000 bytes, malloc type apples) and 2 more", ALLOCATED);
}

static void
leak_is_not_blamed_on_a_later_owner(NO_STATE)
{
	const struct child *child = plant("leak_then_use_another_type", "type", "40");

	assert_said(child, 0, "Leak of 0x", "apples) and 2 more");
	assert_null(strstr(child->err, "pears"));
}

static void
backtrace_is_not_taken_for_one_that_starts_alike(NO_STATE)
{
	const struct child *child = plant("free_twice_by_the_right", "malloc", "40");

	assert_said(child, ABORTED, ALLOCATED, " descend", " by_the_right", " main", "freed at:");
	assert_null(strstr(child->err, "by_the_left"));
}

static void
backtrace_crosses_a_system_library(NO_STATE)
{
#ifndef __GLIBC__
	skip(); /* musl is built without unwind tables. */
#endif
	assert_said(plant("free_twice_under_libc", "malloc", "40"), ABORTED, ALLOCATED, "libc.so",
	    " free_twice_under_libc", "freed at:");
}

static void
backtrace_ends_safely_at_a_signal_or_the_top_of_a_coroutine(NO_STATE)
{
	assert_said(plant("free_twice_in_coroutine", "malloc", "40"), ABORTED, "Duplicate free",
	    ALLOCATED, FREED);
}

static void
backtraces_can_be_turned_off(NO_STATE)
{
	const struct child *child =
	    plant_with("debug=on,debug_frames=0", "free_twice", "malloc", "40");

	assert_said(child, ABORTED, "Duplicate free");
	assert_null(strstr(child->err, "\n "));
}

static void
correct_programs_get_no_report(NO_STATE)
{
	static const char *const settings[] = { "debug=on", "debug=on,debug_sample=3",
		"debug=on,debug_quarantine=0,large=mmap,zone_max=4K" };

	for (size_t i = 0; i < LENGTH(settings); i++) {
		assert_child_ended(plant_with(settings[i], "use_well", "malloc", "40"), 0, NULL);
		assert_child_ended(
		    plant_with(settings[i], "use_threads_and_fork", "malloc", "40"), 0, NULL);
		assert_child_ended(
		    plant_with(settings[i], "use_threads_and_fork", "zone", "40"), 0, NULL);
	}
}

static void
quarantine_gives_way_to_a_memory_limit(NO_STATE)
{
	assert_child_ended(
	    plant_with("debug=on,memory_limit=64M", "reuse_the_budget", "malloc", "40000000"), 0,
	    NULL);
}

static void
sample_checks_its_share_and_catches_a_repeated_bug(NO_STATE)
{
	const char *settings = "debug=on,debug_sample=10";

	assert_int_equal(marks_in(plant("print_checked", "malloc", "40")), DRAWS);
	assert_in_range(marks_in(plant_with(settings, "print_checked", "malloc", "40")), 200, 400);
	assert_said(plant_with(settings, "write_past_many_ends", "malloc", "40"), ABORTED,
	    "past the end", ALLOCATED);
	assert_said(plant_with(settings, "write_past_many_ends", "zone", "40"), ABORTED,
	    "past the end", ALLOCATED);
	assert_child_ended(
	    plant_with("debug=on,debug_sample=1000000000", "write_past_end", "zone", "40"), 0,
	    NULL);
}

static void
injected_failures_follow_the_seed_and_spare_waiters(NO_STATE)
{
	static const char *const kinds[] = { "zone", "type" };
	static struct child first;

	for (size_t i = 0; i < LENGTH(kinds); i++) {
		first = *plant_with("fail_one_in=10,fail_seed=7", "print_failures", kinds[i], "40");
		assert_in_range(marks_in(&first), 240, 360);
		assert_string_equal(first.out,
		    plant_with(
			"fail_one_in=10,fail_seed=7,debug=on", "print_failures", kinds[i], "40")
			->out);
		assert_string_not_equal(first.out,
		    plant_with("fail_one_in=10,fail_seed=8", "print_failures", kinds[i], "40")
			->out);
	}
}

static void
malloc_fails_only_if_asked_to(NO_STATE)
{
	assert_int_equal(
	    marks_in(plant_with("fail_one_in=1", "print_malloc_failures", "malloc", "40")), 0);
	assert_in_range(marks_in(plant_with("fail_one_in=10,fail_malloc=on",
			    "print_malloc_failures", "malloc", "40")),
	    240, 360);
}

static void
bad_frees_abort_even_with_debug_off(NO_STATE)
{
	assert_said(plant_with("", "free_foreign", "malloc", "40"), ABORTED, "not from this heap");
	assert_said(plant_with("", "free_twice", "malloc", "524288"), ABORTED, "already free");
	assert_said(plant_with("", "free_twice", "type", "9000000"), ABORTED, "already free");
	assert_said(plant_with("large=mmap", "free_twice", "malloc", "524288"), ABORTED, "free of");
	assert_said(plant_with("", "free_inside", "malloc", "524288"), ABORTED, "not the start");
	assert_said(
	    plant_with("", "free_to_malloc", "zone", "40"), ABORTED, "item of zone widgets");
	assert_said(plant_with("", "free_twice_then_reclaim", "zone", "40"), ABORTED,
	    "duplicate free of 0x", "zone widgets");
}

static void
command_turns_debugging_on(NO_STATE)
{
	assert_said(child_exec((const char *[]){ UMA_COMMAND, "run", "--debug", "--", PLANTED,
				   "write_past_end", "malloc", "40", NULL },
			NULL),
	    ABORTED, "past the end");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(second_free_names_the_owner_and_three_backtraces),
		cmocka_unit_test(second_free_is_caught_by_every_way_to_free),
		cmocka_unit_test(quarantine_keeps_a_stale_pointer_stale),
		cmocka_unit_test(large_block_keeps_its_history_after_quarantine),
		cmocka_unit_test(free_of_an_inner_address_names_the_block),
		cmocka_unit_test(free_of_a_foreign_address_says_where),
		cmocka_unit_test(free_to_the_wrong_owner_names_both),
		cmocka_unit_test(write_after_free_is_found_at_the_next_allocation_or_at_exit),
		cmocka_unit_test(write_after_free_is_found_when_the_slab_goes),
		cmocka_unit_test(write_to_where_realloc_moved_from_is_found),
		cmocka_unit_test(write_one_byte_past_the_end_is_found),
		cmocka_unit_test(write_before_the_start_is_found_at_the_free),
		cmocka_unit_test(underflow_is_not_blamed_on_the_neighbour),
		cmocka_unit_test(overflow_is_not_blamed_on_the_neighbour),
		cmocka_unit_test(unfreed_blocks_are_listed_by_stack_largest_first),
		cmocka_unit_test(a_daemons_reports_reach_the_report_file),
		cmocka_unit_test(a_report_that_cannot_reach_its_file_goes_to_stderr),
		cmocka_unit_test(check_at_exit_outwaits_the_helper_thread),
		cmocka_unit_test(leaks_are_reported_with_their_origin),
		cmocka_unit_test(leak_is_not_blamed_on_a_later_owner),
		cmocka_unit_test(backtrace_is_not_taken_for_one_that_starts_alike),
		cmocka_unit_test(backtrace_crosses_a_system_library),
		cmocka_unit_test(backtrace_ends_safely_at_a_signal_or_the_top_of_a_coroutine),
		cmocka_unit_test(backtraces_can_be_turned_off),
		cmocka_unit_test(correct_programs_get_no_report),
		cmocka_unit_test(quarantine_gives_way_to_a_memory_limit),
		cmocka_unit_test(sample_checks_its_share_and_catches_a_repeated_bug),
		cmocka_unit_test(injected_failures_follow_the_seed_and_spare_waiters),
		cmocka_unit_test(malloc_fails_only_if_asked_to),
		cmocka_unit_test(bad_frees_abort_even_with_debug_off),
		cmocka_unit_test(command_turns_debugging_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
