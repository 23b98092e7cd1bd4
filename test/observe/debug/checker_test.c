/*
 * checker_test.c: what AddressSanitizer, or with VALGRIND defined memcheck, makes of items.
 */
#include <signal.h>

#include "report.h"

#ifdef VALGRIND
#define UNDER_CHECKER                                                           \
	VALGRIND, "-q", "--vgdb=no", "--error-exitcode=1", "--leak-check=full", \
	    "--errors-for-leak-kinds=definite", "--show-leak-kinds=definite"
#define AFTER_FREE "Invalid read of size 1", "free'd", "drop_it", "alloc'd at", "make_it"
#define PAST_END "Invalid write of size 1", "0 bytes after a block", "make_it"
#define UNSET_STATUS 1
#define UNSET "uninitialised value"
#else
/* Its runtime cannot start on kernels that randomise many address bits. */
#define UNDER_CHECKER "/usr/bin/setarch", "-R"
#define AFTER_FREE                                                                 \
	"AddressSanitizer: use-after-poison", "READ of size 1", "is in the freed", \
	    "allocated at:", " make_it", "freed at:", " drop_it"
#define PAST_END "AddressSanitizer", "WRITE of size 1", "is past the end of", " make_it"
#define UNSET_STATUS 0
#define UNSET NULL
#endif

static const struct child *
plant(const char *bug, const char *kind, const char *size)
{
	return child_exec((const char *[]){ UNDER_CHECKER, PLANTED, bug, kind, size, NULL }, NULL);
}

static void
read_after_free_is_reported(NO_STATE)
{
	assert_said(plant("read_freed", "zone", "37"), 1, AFTER_FREE);
	assert_said(plant("read_freed", "type", "100"), 1, AFTER_FREE);
}

static void
write_one_byte_past_the_end_is_reported(NO_STATE)
{
	assert_said(plant("write_past_end", "zone", "37"), 1, PAST_END);
	assert_said(plant("write_past_end", "malloc", "524288"), 1, PAST_END);
}

static void
second_free_aborts(NO_STATE)
{
	assert_said(plant("free_twice", "zone", "40"), 128 + SIGABRT, "Duplicate free", "widgets");
}

static void
new_item_is_as_unset_as_a_new_block(NO_STATE)
{
	assert_child_ended(plant("read_unset", "zone", "40"), UNSET_STATUS, UNSET);
}

static void
cached_objects_and_what_they_point_to_get_no_report(NO_STATE)
{
	assert_child_ended(plant("use_well", "malloc", "40"), 0, NULL);
}

static void
checkers_can_be_kept_out(NO_STATE)
{
	assert_child_ended(
	    child_exec((const char *[]){ UNDER_CHECKER, PLANTED, "read_freed", "zone", "40", NULL },
		(const char *[]){ "UMA_CONF=checkers=off", NULL }),
	    0, NULL);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(read_after_free_is_reported),
		cmocka_unit_test(write_one_byte_past_the_end_is_reported),
		cmocka_unit_test(second_free_aborts),
		cmocka_unit_test(new_item_is_as_unset_as_a_new_block),
		cmocka_unit_test(cached_objects_and_what_they_point_to_get_no_report),
		cmocka_unit_test(checkers_can_be_kept_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
