/*
 * calls_test.c: the model, under whatever UMA_CONF says.
 */
#include "model.h"

#include "support/test.h"

#include "length.h"

#define STEPS 1500

static struct random dice, faults;

static void
every_call_agrees_with_the_model(NO_STATE)
{
	model_run(&dice, &(struct model_options){ test_length(STEPS), 1, NULL });
}

static bool
fail_every_third(enum os_call call)
{
	(void)call;
	return random_below(&faults, 3) == 0;
}

static void
so_it_does_while_system_calls_fail(NO_STATE)
{
	faults = random_split(&dice);
	model_run(&dice, &(struct model_options){ test_length(STEPS), 8, fail_every_third });
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_call_agrees_with_the_model),
		cmocka_unit_test(so_it_does_while_system_calls_fail),
	};
	const char *settings = getenv("UMA_CONF");

	/* Or every setting would get the same calls. */
	dice = random_start();
	for (; settings != NULL && *settings != '\0'; settings++)
		dice.state = random_next(&dice) + (unsigned char)*settings;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
