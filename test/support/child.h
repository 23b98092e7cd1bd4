/*
 * child.h: runs code in a forked child, and checks how it ended and what it wrote.
 */
#ifndef SUPPORT_CHILD_H
#define SUPPORT_CHILD_H

#include "require.h"

#define CHILD_TIMEOUT_S 30
#define CHILD_OUTPUT_SIZE 16384
#define SKIPPED_STATUS 77 /* ctest knows it too. */
#define SIGNAL_STATUS(signal) (128 + (signal))

/* An entry in a cmocka table, for a `void body(void)` that must end quietly in a child. */
#define CHILD_TEST(body)                                                                          \
	{                                                                                         \
		.name = #body, .test_func = child_test_start, .initial_state = (void (*[])(void)) \
		{                                                                                 \
			body                                                                      \
		}                                                                                 \
	}

typedef void child_body(void *arg);

struct child {
	int pid;
	int status; /* As a shell gives it: the exit status, or 128 plus the signal. */
	char out[CHILD_OUTPUT_SIZE];
	char err[CHILD_OUTPUT_SIZE];
};

/*
 * The child exits 0 when `body` returns, and dies of SIGALRM if it hangs. The result lasts until
 * the next call.
 */
const struct child *child_run(child_body *body, void *arg);
/* `argv[0]` is a path. Each "NAME=value" in `env`, which may be NULL, joins the environment. */
const struct child *child_exec(const char *const *argv, const char *const *env);
/* Starts this program again. `argument` may be NULL. */
const struct child *child_exec_self(const char *argument, const char *const *env);
/* The halves of child_run(), for statements that are not a function. True in the child. */
bool child_fork(void);
const struct child *child_wait(void);

/* `text` must be somewhere in the child's stderr. NULL requires that stderr is empty. */
void assert_child_ended(const struct child *child, int status, const char *text);
void assert_child_succeeds(child_body *body, void *arg, const char *text);
void assert_passed_or_skip(const struct child *child);

void child_test_start(void **state);
/* cmocka's skip(), for the body of a CHILD_TEST or a POLICY_TEST. */
void skip_if(bool condition);

#endif
