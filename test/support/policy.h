/*
 * policy.h: for tests that count. Each runs in a new process, with its own settings and the stepped
 * clock, so no count depends on another test or on the machine.
 */
#ifndef SUPPORT_POLICY_H
#define SUPPORT_POLICY_H

#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <uma/stats.h>
#include <uma/vcpu.h>
#include <unistd.h>

#include "test.h"

#define POLICY_TEST_VARIABLE "UMA_POLICY_TEST"

struct policy_test {
	const char *env[3];
	void (*body)(void);
};

/* An entry in a cmocka table. Its name shows its settings. */
#define POLICY_TEST(body, conf) POLICY_TEST_NAMED(#body " (" conf ")", body, conf)
#define POLICY_TEST_NAMED(text, body, conf)                                                     \
	{                                                                                       \
		.name = (text), .test_func = policy_test_start,                                 \
		.initial_state = &(struct policy_test)                                          \
		{                                                                               \
			{ POLICY_TEST_VARIABLE "=" text, "UMA_CONF=watch_pressure=off," conf }, \
			    body                                                                \
		}                                                                               \
	}

/* The library reads UMA_CONF as it is loaded, so a fork would not do. */
static inline void
policy_test_start(void **state)
{
	const struct policy_test *test = *state;

	assert_passed_or_skip(child_exec_self(NULL, test->env));
}

/* For a body that needs idle threads' caches emptied, or a zone with a limit to cache. */
static inline void
skip_without_membarrier(void)
{
	skip_if(syscall(SYS_membarrier, 0, 0, 0) < 0);
}

/* For a body whose counts follow from the kernel's slabs of 4 KiB. */
static inline void
skip_with_larger_pages(void)
{
	skip_if(getauxval(AT_PAGESZ) > 4 * KIB);
}

/* In a test's own process, runs its body and exits. Otherwise does nothing. */
static inline void
policy_test_enter(const struct CMUnitTest *tests, size_t count)
{
	const char *name = getenv(POLICY_TEST_VARIABLE);

	for (size_t i = 0; name != NULL && i < count; i++) {
		if (tests[i].initial_state != NULL && strcmp(tests[i].name, name) == 0) {
			uma_clock_step(0);
			/* NOLINTNEXTLINE(*CallAndMessage): it loses a compound literal's fields. */
			((const struct policy_test *)tests[i].initial_state)->body();
			exit(EXIT_SUCCESS);
		}
	}
	REQUIRE(name == NULL);
}

/* The body of main(), for a table that has policy tests. */
#define RUN_TESTS(tests) \
	(policy_test_enter(tests, LENGTH(tests)), cmocka_run_group_tests(tests, NULL, NULL))

static inline uma_vcpu_t
new_cpu(void)
{
	uma_vcpu_t cpu = uma_vcpu_create(0);

	assert_non_null(cpu);
	return cpu;
}

/* It finds no lock contended. */
static inline void
take_turn(uma_vcpu_t cpu)
{
	uma_clock_model(NULL);
	uma_vcpu_bind(cpu);
}

static inline uint64_t
all_locks_are_held(enum uma_event event, const void *address, size_t bytes)
{
	(void)address, (void)bytes;
	return event == UMA_EVENT_LOCK;
}

/* It finds every lock contended, until the next turn. */
static inline void
take_crowded_turn(uma_vcpu_t cpu)
{
	uma_clock_model(all_locks_are_held);
	uma_vcpu_bind(cpu);
}

static inline uma_zone_t
plain_zone(const char *name, size_t size)
{
	return uma_zcreate(name, size, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
}

static inline void
allocate_each(uma_zone_t zone, void **items, size_t count, int flags)
{
	for (size_t i = 0; i < count; i++)
		assert_non_null(items[i] = uma_zalloc(zone, flags));
}

static inline void
free_each(uma_zone_t zone, void **items, size_t count)
{
	for (size_t i = 0; i < count; i++)
		uma_zfree(zone, items[i]); /* NOLINT(*CallAndMessage): it guesses at counts. */
}

/* All zeroes if no zone has that name. */
static inline struct uma_zone_stats
zone_named(const char *name)
{
	struct uma_snapshot *snapshot = uma_snapshot_take();
	struct uma_zone_stats stats = {};

	assert_non_null(snapshot);
	for (size_t i = 0; i < snapshot->zone_count; i++)
		if (strcmp(snapshot->zones[i].name, name) == 0)
			stats = snapshot->zones[i];
	uma_snapshot_free(snapshot);
	return stats;
}

static inline struct uma_heap_stats
heap_now(void)
{
	struct uma_heap_stats stats;

	uma_get_heap_stats(&stats);
	return stats;
}

#endif
