/*
 * child.h: runs code in a forked child, and checks how it ended and what it wrote.
 */
#ifndef SUPPORT_CHILD_H
#define SUPPORT_CHILD_H

#include "require.h"

#define CHILD_TIMEOUT_S 30
#define CHILD_OUTPUT_SIZE 16384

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

/* `text` must be somewhere in the child's stderr. NULL requires that stderr is empty. */
void assert_child_ended(const struct child *child, int status, const char *text);
void assert_child_aborts(child_body *body, void *arg, const char *text);
void assert_child_succeeds(child_body *body, void *arg, const char *text);

#endif
