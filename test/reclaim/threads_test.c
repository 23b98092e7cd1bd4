/*
 * threads_test.c: a program on libuma_malloc cannot tell that there is a helper.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <threads.h>
#include <uma/pressure.h>

#include "support/heap.h"
#include "support/helper.h"
#include "support/mockfs.h"

#define NOBODY 65534

#ifdef BIG_TLS
/* With libc's own, a few KiB short of a power of two: a stack of that size is accepted, and full.
 */
thread_local char ballast[2 * MIB - 12 * KIB];
#endif

static struct crowd crowd;

static void
do_nothing(void *unused)
{
	(void)unused;
}

static void
it_comes_and_goes_with_threads_that_never_allocate(void)
{
	for (unsigned round = 0; round < 3; round++) {
		crowd_gather(&crowd, 1, do_nothing, NULL);
		await_helper();
		crowd_dismiss(&crowd);
		assert_int_equal(find_helper(), 0);
	}
}

static int
await_helper_c11(void *unused)
{
	(void)unused;
	await_helper();
	return -7;
}

static void
c11_threads_count_too(void)
{
	thrd_t thread;
	int result = 0;

	assert_int_equal(thrd_create(&thread, await_helper_c11, NULL), thrd_success);
	assert_int_equal(thrd_join(thread, &result), thrd_success);
	assert_int_equal(result, -7);
	assert_int_equal(find_helper(), 0);
}

static void
it_has_stack_enough_for_its_work(void)
{
	crowd_gather(&crowd, 1, use_mixed_sizes, NULL);
	uma_reclaim_wakeup();
	while (heap_now().worker_runs == 0 || heap_now().released_bytes == 0)
		usleep(POLL_US);
}

static void
it_has_the_affinity_and_priority_that_the_process_began_with(void)
{
	cpu_set_t all, one, helpers;
	const int niceness = getpriority(PRIO_PROCESS, 0);

	skip_if(prctl(PR_GET_SECCOMP, 0L, 0L, 0L, 0L) != 0);
	assert_int_equal(sched_getaffinity(0, sizeof(all), &all), 0);
	CPU_ZERO(&one);
	CPU_SET((size_t)sched_getcpu(), &one);
	assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
	assert_int_equal(syscall(SYS_sched_setscheduler, 0, SCHED_BATCH, &(int){}), 0);
	setpriority(PRIO_PROCESS, 0, niceness - 1); /* With the right to. */
	crowd_gather(&crowd, 1, do_nothing, NULL);
	const long helper = await_helper();

	assert_int_equal(sched_getaffinity((pid_t)helper, sizeof(helpers), &helpers), 0);
	assert_true(CPU_EQUAL(&helpers, &all));
	assert_int_equal(syscall(SYS_sched_getscheduler, helper), SCHED_OTHER);
	assert_int_equal(getpriority(PRIO_PROCESS, (id_t)helper), niceness);
}

static void
drop_capabilities(void *unused)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[2] = { { 0 } };

	(void)unused;
	REQUIRE(syscall(SYS_capset, &header, none) == 0);
}

/* A helper that kept root's capabilities would succeed where the others fail, and libc abort. */
static void
it_follows_the_programs_privileges(void)
{
	skip_if(setgid(NOBODY) != 0 || getuid() != 0);
	crowd_gather(&crowd, 1, drop_capabilities, NULL);
	await_helper();
	drop_capabilities(NULL);
	assert_int_equal(setgid(0), -1);
	assert_int_equal(status_field(await_helper(), "CapEff:", 16), 0);
}

static int pipe_ends[2];

static void
write_to_pipe(void *arg, enum uma_pressure level)
{
	(void)arg, (void)level;
	REQUIRE(write(pipe_ends[1], "x", 1) == 1);
}

static void
it_has_no_descriptor_yet_callbacks_have_the_programs(void)
{
	char directory[64], byte;

	skip_without_own_descriptors();
	assert_int_equal(pipe(pipe_ends), 0);
	crowd_gather(&crowd, 1, do_nothing, NULL);
	snprintf(directory, sizeof(directory), "task/%ld/fd/%d", await_helper(), pipe_ends[1]);
	assert_int_equal(lstat(proc_self(directory), &(struct stat){}), -1);
	uma_lowmem_register(write_to_pipe, NULL);
	uma_reclaim_wakeup();
	assert_int_equal(read(pipe_ends[0], &byte, 1), 1);
}

static void *
grow(void *unused)
{
	churn(16 * MIB, MIB);
	return unused;
}

/* The limit is a pipe, so whoever reads it holds it open until this thread has looked. */
static void
an_allocation_opens_no_file_among_the_programs(void)
{
	struct mockfs *fs = mockfs_create();
	const char *limit = "." MOCKFS_V2 "/app/memory.max";

	skip_without_own_descriptors();
	assert_int_equal(chdir(fs->root), 0);
	mockfs_join_v2(fs, "/app");
	mockfs_memory_v2(fs, MOCKFS_V2 "/app", (struct mockfs_memory){ .limit = GIB });
	assert_true(unlink(limit) == 0 && mkfifo(limit, 0600) == 0);
	const size_t descriptors = count_entries("fd");

	crowd_gather(&crowd, 1, do_nothing, NULL);
	start_thread(grow, NULL);
	assert_true(open(limit, O_WRONLY) >= 0);
	usleep(20000);
	assert_int_equal(count_entries("fd"), descriptors + 1);
	mockfs_destroy(fs);
}

static atomic_bool is_listing;

static int
allocate_while_listing(struct dl_phdr_info *object, size_t size, void *unused)
{
	(void)object, (void)size, (void)unused;
	is_listing = true;
	usleep(50000);
	grow(NULL);
	return 1;
}

static void *
list_objects(void *unused)
{
	dl_iterate_phdr(allocate_while_listing, NULL);
	return unused;
}

/* dlopen() waits for the lister, and holds a lock that pthread_create() needs. */
static void
an_allocation_may_hold_the_loaders_lock(void)
{
	pthread_t lister = start_thread(list_objects, NULL);

	while (!is_listing)
		usleep(100);
	assert_non_null(dlopen("libm.so.6", RTLD_NOW));
	join_thread(lister);
}

static void *
outlive_main(void *unused)
{
	while (!status_has(getpid(), "State:\tZ"))
		usleep(POLL_US);
	assert_int_equal(find_helper(), 0);
	return unused;
}

static void
it_leaves_with_the_main_thread(void)
{
#ifndef __GLIBC__
	skip_if(true); /* musl 1.2.3 itself hangs if the thread that forked exits first. */
#endif
	start_thread(outlive_main, NULL);
	await_helper();
	pthread_exit(NULL);
}

static void
run_on_the_real_clock(NO_STATE)
{
	assert_passed_or_skip(
	    child_exec_self("grow", (const char *[]){ "UMA_CONF=" MOCKED, NULL }));
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		CHILD_TEST(it_has_stack_enough_for_its_work),
		CHILD_TEST(it_comes_and_goes_with_threads_that_never_allocate),
		CHILD_TEST(c11_threads_count_too),
		CHILD_TEST(it_has_the_affinity_and_priority_that_the_process_began_with),
		CHILD_TEST(it_follows_the_programs_privileges),
		CHILD_TEST(it_has_no_descriptor_yet_callbacks_have_the_programs),
		{ .name = "an_allocation_opens_no_file_among_the_programs",
		    .test_func = run_on_the_real_clock },
		CHILD_TEST(an_allocation_may_hold_the_loaders_lock),
		CHILD_TEST(it_leaves_with_the_main_thread),
	};

	(void)argv;
	if (argc == 1)
		return cmocka_run_group_tests(tests, NULL, NULL);
	an_allocation_opens_no_file_among_the_programs();
	return EXIT_SUCCESS;
}
