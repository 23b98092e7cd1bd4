/*
 * service_test.c: as_a_service must kill for what it forbids, or the programs that run under it
 * would prove nothing.
 */
#include "support/test.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *program;

static void
assert_call_ends(long call, int status)
{
	char number[24];

	snprintf(number, sizeof(number), "%ld", call);
	assert_child_ended(
	    child_exec((const char *[]){ LAUNCHER, program, number, NULL }, NULL), status, NULL);
}

static void
only_calls_that_both_lists_have_are_allowed(NO_STATE)
{
	static const long forbidden[] = { SYS_mincore, SYS_mbind, SYS_sched_setaffinity,
		SYS_get_mempolicy, SYS_unshare };

	assert_call_ends(SYS_madvise, EXIT_SUCCESS);
	for (size_t i = 0; i < LENGTH(forbidden); i++)
		assert_call_ends(forbidden[i], SIGNAL_STATUS(SIGSYS));
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_calls_that_both_lists_have_are_allowed),
	};

	if (argc > 1) {
		/* With these arguments none of the calls does anything. */
		syscall(strtol(argv[1], NULL, 10), 0L, 0L, 0L, 0L, 0L, 0L);
		return EXIT_SUCCESS;
	}
	program = argv[0];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
