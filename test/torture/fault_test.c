/*
 * fault_test.c: one short run of the model, repeated in a fresh heap with each of its system calls
 * failing in turn. Threads' calls fail in storm_test.c.
 */
#include "model.h"

#include "support/block.h"
#include "support/test.h"

#include <string.h>
#include <sys/syscall.h>
#include <uma/malloc.h>
#include <uma/vcpu.h>
#include <unistd.h>

#include "conf/conf.h"
#include "length.h"
#include "os/topology.h"

#define STEPS 60
#define NEVER_REACHED 3 /* An exit status. */

struct plan {
	enum os_call call;
	size_t first, count; /* Which of those calls fail. */
};

static struct random dice;
static struct plan plan;
static size_t calls_made;

static bool
fail_as_planned(enum os_call call)
{
	return call == plan.call && ++calls_made > plan.first &&
	    calls_made - plan.first <= plan.count;
}

/* The pool measures how much of the first was touched. */
static void
clear_a_used_block(void)
{
	os_fault = fail_as_planned;
	for (unsigned round = 0; round < 2; round++) {
		char *block = uma_calloc(4, MIB);

		REQUIRE(block != NULL && block_is_filled(block, 4 * MIB, 0));
		memset(block, 1, 4 * MIB);
		uma_mfree(block);
	}
}

static void
run_plan(void *unused)
{
	(void)unused;
	model_run(&dice, &(struct model_options){ test_length(STEPS), 10, fail_as_planned });
	if (plan.call == OS_USAGE)
		clear_a_used_block();
	if (calls_made <= plan.first)
		_Exit(NEVER_REACHED);
}

/* Once, and also from that point on. */
static void
fail_at_each_point(enum os_call call)
{
	for (plan = (struct plan){ .call = call };; plan.first++) {
		plan.count = 1;
		const struct child *child = child_run(run_plan, NULL);

		if (child->status == NEVER_REACHED)
			break;
		assert_child_ended(child, EXIT_SUCCESS, NULL);
		plan.count = SIZE_MAX;
		/* The count of some calls follows the clock, so this run may make fewer. */
		if ((child = child_run(run_plan, NULL))->status != NEVER_REACHED)
			assert_child_ended(child, EXIT_SUCCESS, NULL);
	}
	print_message("%zu points\n", plan.first);
	assert_true(plan.first > 0);
}

static void
any_mmap_may_fail(NO_STATE)
{
	fail_at_each_point(OS_MMAP);
}

static void
any_munmap_may_fail(NO_STATE)
{
	/* Otherwise it is called only if the kernel happens to misalign a mapping. */
	conf.large = LARGE_MMAP;
	fail_at_each_point(OS_MUNMAP);
	conf.large = LARGE_POOL;
}

static void
any_madvise_may_fail(NO_STATE)
{
	fail_at_each_point(OS_MADVISE);
}

static void
any_getrusage_may_fail(NO_STATE)
{
	fail_at_each_point(OS_USAGE);
}

static void
any_mbind_may_fail(NO_STATE)
{
	/* An emulator may lack the call that goes before it, and under a filter none is made. */
	if (uma_ndomains() == 1 || !os_is_unfiltered() ||
	    syscall(SYS_get_mempolicy, NULL, NULL, 0L, NULL, 0L) != 0)
		skip();
	poke(&topology_places, true); /* A short run may map nothing after its first zone. */
	fail_at_each_point(OS_MBIND);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_mmap_may_fail),
		cmocka_unit_test(any_munmap_may_fail),
		cmocka_unit_test(any_madvise_may_fail),
		cmocka_unit_test(any_getrusage_may_fail),
		cmocka_unit_test(any_mbind_may_fail),
	};

	dice = random_start();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
