/*
 * storm_test.c: threads against reclaim, fork, thread exit and zone destruction.
 */
#include "support/test.h"

#include <uma/uma.h>

#include "length.h"
#include "storm.h"
#include "validate.h"

#define BURSTS 8
#define STEPS 400

static void
weather_storm(bool faults)
{
	static size_t lasting_bytes;
	struct random random = random_start();

	storm_start(&random, faults);
	for (size_t bursts = test_length(BURSTS); bursts > 0; bursts--) {
		storm_burst(STEPS);
		heap_validate();
	}
	struct storm_counts counts = storm_counts();

	assert_true((counts.forks > 0 || IS_EMULATED()) && counts.threads > 0 && counts.zones > 1);
	lasting_bytes += storm_stop();
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(heap_validate(), lasting_bytes);
	assert_int_equal(uma_size(), lasting_bytes);
}

static void
a_storm_loses_and_doubles_nothing(NO_STATE)
{
	weather_storm(false);
}

static void
nor_does_one_in_which_system_calls_fail(NO_STATE)
{
	weather_storm(true);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_storm_loses_and_doubles_nothing),
		cmocka_unit_test(nor_does_one_in_which_system_calls_fail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
