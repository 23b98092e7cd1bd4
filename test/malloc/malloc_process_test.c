/*
 * malloc through a process's life: start-up, thread exit, fork, limits and exit.
 */
#include "support/block.h"
#include "support/test.h"
#include "support/thread.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/names.h"

#define FORKS 100
#define WORKERS 3
#define ROOM (256 * MIB) /* Under a resource limit. */

static void *
marked_block(size_t size)
{
	void *block = malloc(size);

	REQUIRE(block != NULL);
	return memset(block, (unsigned char)size, size);
}

static void
check_and_free(void *block, size_t size)
{
	REQUIRE(block_is_filled(block, size, (unsigned char)size));
	free(block);
}

/* Holds more blocks at once than a cache does, tiny to large, to reach every layer. */
static void
churn(void)
{
	void *blocks[600];

	for (size_t size = 11; size < 2 * MIB; size *= 7) {
		size_t count = 1 + (LENGTH(blocks) - 1) / (1 + size / 128);

		for (size_t i = 0; i < count; i++)
			blocks[i] = marked_block(size);
		for (size_t i = 0; i < count; i++)
			check_and_free(blocks[i], size);
	}
}

static void *
churn_once(void *arg)
{
	churn();
	return arg;
}

static void *early_block;
static bool early_handlers_allocate;

static void
early_fork_handler(void)
{
	if (early_handlers_allocate)
		churn();
}

/* Runs before any constructor, even libc's, and so before `environ` is set. */
static void
start_early(void)
{
	REQUIRE(pthread_atfork(early_fork_handler, early_fork_handler, early_fork_handler) == 0);
	early_block = marked_block(100);
	churn();
}

#ifdef __GLIBC__
#define EARLIEST_SECTION ".preinit_array"
#else /* musl ignores that one. */
#define EARLIEST_SECTION ".init_array.00000"
#endif
__attribute__((section(EARLIEST_SECTION), used)) static void (*const preinit)(void) = start_early;

static void
a_block_from_before_the_constructors_is_an_ordinary_one(NO_STATE)
{
	assert_true(malloc_usable_size(early_block) >= 100);
	early_block = realloc(early_block, MIB);
	assert_true(block_is_filled(early_block, 100, 100));
	free(early_block);
}

static pthread_key_t exit_key;
static atomic_uint destructor_calls;

/* The key's value points to how many rounds remain before the thread allocates. */
static void
destroy_and_come_back(void *value)
{
	unsigned int *rounds_to_wait = value;

	atomic_fetch_add(&destructor_calls, 1);
	if (*rounds_to_wait == 0)
		churn();
	else
		--*rounds_to_wait;
	REQUIRE(pthread_setspecific(exit_key, value) == 0);
}

static void *
exit_through_destructors(void *rounds_to_wait)
{
	REQUIRE(pthread_setspecific(exit_key, rounds_to_wait) == 0);
	return NULL;
}

static void
run_exiting_threads(unsigned int count, unsigned int first_round)
{
	for (unsigned int i = 0; i < count; i++) {
		unsigned int rounds_to_wait = first_round;

		join_thread(start_thread(exit_through_destructors, &rounds_to_wait));
	}
}

/* In the last round, the allocator's own destructor has no further turn. */
static void
threads_may_first_allocate_in_any_destructor_round_without_a_leak(NO_STATE)
{
	const unsigned int threads = 150;

	SKIP_IF_EMULATED();
	assert_int_equal(pthread_key_create(&exit_key, destroy_and_come_back), 0);
	for (unsigned int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS; round++) {
		run_exiting_threads(10, round);

		size_t before = rss_bytes();

		destructor_calls = 0;
		run_exiting_threads(threads, round);
		assert_int_equal(destructor_calls, threads * PTHREAD_DESTRUCTOR_ITERATIONS);
		assert_in_range(rss_bytes(), 0, before + 16 * MIB);
	}
}

static void *
churn_with_cancellation_pending(void *arg)
{
	pthread_cancel(pthread_self());
	churn();
	check_and_free(marked_block(64 * MIB), 64 * MIB);
	malloc_trim(0);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return arg;
}

static void
malloc_is_no_cancellation_point_and_fits_the_smallest_stack(NO_STATE)
{
	pthread_attr_t attributes;
	pthread_t thread;
	void *result;

	pthread_attr_init(&attributes);
	/* glibc's least on x86-64. musl's would not hold churn(). */
	if (pthread_attr_setstacksize(&attributes, 16 * KIB) != 0)
		pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN);
	assert_int_equal(
	    pthread_create(&thread, &attributes, churn_with_cancellation_pending, &result), 0);
	pthread_join(thread, &result);
	assert_ptr_equal(result, &result);
}

static void *
churn_for_ever(void *arg)
{
	for (unsigned int i = 0;; i++) {
		if (i % 4 == 0)
			join_thread(start_thread(churn_once, NULL));
		if (i % 16 == 0)
			malloc_trim(0);
		churn();
	}
	return arg;
}

static void
use_the_inherited_heap(void *inherited)
{
	alarm(CHILD_TIMEOUT_S);
	check_and_free(inherited, 1000);
	churn();
	join_thread(start_thread(churn_once, NULL));
	malloc_trim(0);
	churn();
}

static void
a_child_forked_under_load_has_a_working_heap(void)
{
	skip_if(IS_EMULATED());
	for (unsigned int i = 0; i < WORKERS; i++)
		start_thread(churn_for_ever, NULL);
	for (unsigned int i = 0; i < FORKS; i++) {
		void *block = marked_block(1000);
		pid_t pid = fork();
		int status;

		if (pid == 0) {
			use_the_inherited_heap(block);
			_exit(EXIT_SUCCESS);
		}
		REQUIRE(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
		check_and_free(block, 1000);
	}
}

static void *
flush_for_ever(void *arg)
{
	for (;;) {
		fflush(NULL);
		usleep(50);
	}
	return arg;
}

static void *
allocate_under_a_stream_lock(void *stream)
{
	for (;;) {
		flockfile(stream);
		churn();
		funlockfile(stream);
		usleep(50);
	}
	return stream;
}

/* fork() wants stdio's list lock, whose holder wants a stream, whose holder wants the allocator. */
static void
fork_does_not_deadlock_with_stdio(void)
{
#ifndef __GLIBC__
	skip_if(true); /* musl offers no way to take that lock first. */
#endif
	FILE *stream = fopen("/dev/null", "we");

	REQUIRE(stream != NULL);
	start_thread(flush_for_ever, NULL);
	start_thread(allocate_under_a_stream_lock, stream);
	a_child_forked_under_load_has_a_working_heap();
}

static void
fork_handlers_registered_after_the_allocators_may_allocate(void)
{
	REQUIRE(pthread_atfork(churn, churn, churn) == 0);
	a_child_forked_under_load_has_a_working_heap();
}

/* These run between the allocator's own, as do those of a library initialised before it. */
static void
fork_handlers_registered_before_the_allocators_may_allocate(void)
{
	early_handlers_allocate = true;
	a_child_forked_under_load_has_a_working_heap();
}

/* Allocates until refused, frees everything, and returns how many bytes it had. */
static size_t
exhaust(size_t size)
{
	size_t total = 0;
	void *list = NULL;

	errno = 0;
	for (void **block; (block = malloc(size)) != NULL; total += size) {
		*block = list;
		list = block;
	}
	REQUIRE(errno == ENOMEM);
	while (list != NULL) {
		void *next = *(void **)list;

		free(list);
		list = next;
	}
	return total;
}

static void
exhaust_the_room(void)
{
	REQUIRE(exhaust(1000) > ROOM / 2);
	REQUIRE(exhaust(20 * MIB) > ROOM / 2);
	REQUIRE(exhaust(100 * KIB) > ROOM / 2);
}

static void
at_ulimit_v_malloc_fails_quietly_and_recovers(void)
{
	const size_t limit = address_space_bytes() + ROOM;

	skip_if(IS_EMULATED());
	REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){ limit, limit }) == 0);
	exhaust_the_room();
}

static void
at_ulimit_d_malloc_fails_quietly_and_recovers(void)
{
	const size_t limit = data_bytes() + ROOM;

	skip_if(IS_EMULATED());
	REQUIRE(setrlimit(RLIMIT_DATA, &(struct rlimit){ limit, limit }) == 0);
	exhaust_the_room();
}

static void
the_heap_outlives_exit(void)
{
	REQUIRE(atexit(churn) == 0);
	for (unsigned int i = 0; i < WORKERS; i++)
		start_thread(churn_for_ever, NULL);
	churn();
	exit(EXIT_SUCCESS);
}

__attribute__((destructor)) static void
allocate_last(void)
{
	churn();
}

static void
leave_through_pthread_exit(void *arg)
{
	check_and_free(marked_block(64 * MIB), 64 * MIB);
	start_thread(churn_once, arg);
	pthread_exit(NULL);
}

/* In a new program: on any malloc, musl 1.2.3 hangs if the thread that forked exits first. */
static void
the_process_ends_with_its_last_thread(NO_STATE)
{
	assert_child_ended(child_exec_self("leave", NULL), EXIT_SUCCESS, NULL);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_block_from_before_the_constructors_is_an_ordinary_one),
		cmocka_unit_test(threads_may_first_allocate_in_any_destructor_round_without_a_leak),
		cmocka_unit_test(malloc_is_no_cancellation_point_and_fits_the_smallest_stack),
		CHILD_TEST(a_child_forked_under_load_has_a_working_heap),
		CHILD_TEST(fork_does_not_deadlock_with_stdio),
		CHILD_TEST(fork_handlers_registered_after_the_allocators_may_allocate),
		CHILD_TEST(fork_handlers_registered_before_the_allocators_may_allocate),
		CHILD_TEST(at_ulimit_v_malloc_fails_quietly_and_recovers),
		CHILD_TEST(at_ulimit_d_malloc_fails_quietly_and_recovers),
		CHILD_TEST(the_heap_outlives_exit),
		cmocka_unit_test(the_process_ends_with_its_last_thread),
	};

	if (argc > 1)
		leave_through_pthread_exit(argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
