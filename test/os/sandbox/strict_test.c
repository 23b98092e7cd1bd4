/*
 * strict_test.c: extras=off, in a sandbox that kills for any system call that it does not know.
 */
#include <seccomp.h>
#include <signal.h>
#include <uma/smr.h>

#include "support/heap.h"

#define SANDBOXED "SANDBOXED"

/* Before the library's constructor, so that start-up is inside too. */
static void
enter_sandbox(void)
{
	/* clang-format off */
	static const int allowed[] = {
		SCMP_SYS(mmap), SCMP_SYS(munmap), SCMP_SYS(madvise), SCMP_SYS(futex),
		/* Where the vDSO has no clock. */
		SCMP_SYS(clock_gettime),
		/* libc's, for the test's own threads, messages and exit. */
		SCMP_SYS(brk), SCMP_SYS(clone), SCMP_SYS(clone3), SCMP_SYS(exit), SCMP_SYS(exit_group),
		SCMP_SYS(getrandom), SCMP_SYS(mprotect), SCMP_SYS(rseq), SCMP_SYS(rt_sigaction),
		SCMP_SYS(rt_sigprocmask), SCMP_SYS(set_robust_list), SCMP_SYS(write) };
	/* clang-format on */

	if (getenv(SANDBOXED) == NULL)
		return;
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);

	REQUIRE(filter != NULL);
	for (size_t i = 0; i < LENGTH(allowed); i++)
		REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0) == 0);
	REQUIRE(seccomp_load(filter) == 0);
}

static void (*const before_the_library)(void)
    __attribute__((section(".init_array.00000"), used)) = enter_sandbox;

static void
use_the_heap(void)
{
	uma_zone_t zone = uma_zcreate("smr", 64, NULL, NULL, NULL, NULL, 0, UMA_ZONE_SMR);
	struct crowd crowd;

	uma_zone_set_max(zone, 100);
	crowd_race(&crowd, 4, use_mixed_sizes, NULL);
	for (unsigned i = 0; i < 1000; i++)
		uma_zfree_smr(zone, uma_zalloc_smr(zone, M_WAITOK));
	smr_synchronize(uma_zone_get_smr(zone));
	churn(64 * MIB, MIXED_SIZES);
	churn(64 * MIB, 4 * MIB);
	uma_mfree(uma_realloc(uma_calloc(8, MIB), 128 * MIB));
	uma_zfree_pcpu(pcpu_zone_8, uma_zalloc_pcpu(pcpu_zone_8, M_WAITOK));
	crowd_dismiss(&crowd);
	uma_clock_step(60000);
	churn(MIB, MIB);
	REQUIRE(uma_malloc_trim(0) == 1);
}

static const struct child *
run_sandboxed(const char *settings)
{
	return child_exec_self(NULL, (const char *[]){ SANDBOXED "=1", settings, NULL });
}

static void
without_extras_the_heap_makes_only_its_four_calls(NO_STATE)
{
	assert_child_ended(run_sandboxed("UMA_CONF=extras=off"), EXIT_SUCCESS, NULL);
	assert_child_ended(run_sandboxed("UMA_CONF=extras=on"), SIGNAL_STATUS(SIGSYS), NULL);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_extras_the_heap_makes_only_its_four_calls),
	};

	if (getenv(SANDBOXED) != NULL) {
		use_the_heap();
		_exit(EXIT_SUCCESS); /* A coverage build would write its counts. */
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
