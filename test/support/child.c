#include "test.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct command {
	const char *const *argv;
	const char *const *env;
};

static struct child latest;
static int latest_out, latest_err;

/* cmocka's handlers and assertions would go on to run the remaining tests in the child. */
static void
leave_cmocka(void)
{
	static const int caught[] = { SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS };

	for (size_t i = 0; i < LENGTH(caught); i++)
		signal(caught[i], SIG_DFL);
	setenv("CMOCKA_TEST_ABORT", "1", 1);
}

static void
collect(int fd, char text[CHILD_OUTPUT_SIZE])
{
	ssize_t length = pread(fd, text, CHILD_OUTPUT_SIZE - 1, 0);

	assert_true(length >= 0);
	text[length] = '\0';
	close(fd);
}

bool
child_fork(void)
{
	latest_out = memfd_create("stdout", MFD_CLOEXEC);
	latest_err = memfd_create("stderr", MFD_CLOEXEC);
	assert_true(latest_out >= 0 && latest_err >= 0);
	fflush(NULL);
	latest.pid = fork();
	assert_true(latest.pid >= 0);
	if (latest.pid != 0)
		return false;
	REQUIRE(dup2(latest_out, STDOUT_FILENO) >= 0 && dup2(latest_err, STDERR_FILENO) >= 0);
	REQUIRE(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) == 0);
	leave_cmocka();
	alarm(CHILD_TIMEOUT_S);
	return true;
}

const struct child *
child_wait(void)
{
	int status;

	while (waitpid(latest.pid, &status, 0) != latest.pid)
		assert_int_equal(errno, EINTR);
	latest.status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS(WTERMSIG(status));
	collect(latest_out, latest.out);
	collect(latest_err, latest.err);
	return &latest;
}

const struct child *
child_run(child_body *body, void *arg)
{
	if (child_fork()) {
		body(arg);
		fflush(NULL);
		_exit(EXIT_SUCCESS);
	}
	return child_wait();
}

static void
execute(void *arg)
{
	const struct command *command = arg;

	for (const char *const *setting = command->env; setting && *setting; setting++)
		REQUIRE(putenv((char *)*setting) == 0);
	REQUIRE(execv(command->argv[0], (char *const *)command->argv) == 0);
}

const struct child *
child_exec(const char *const *argv, const char *const *env)
{
	return child_run(execute, &(struct command){ argv, env });
}

const struct child *
child_exec_self(const char *argument, const char *const *env)
{
	return child_exec(
	    (const char *[]){ (const char *)getauxval(AT_EXECFN), argument, NULL }, env);
}

void
assert_child_ended(const struct child *child, int status, const char *text)
{
	bool said = text == NULL ? child->err[0] == '\0' : strstr(child->err, text) != NULL;

	if (child->status != status || !said)
		fail_msg("wanted status %d and \"%s\" on stderr; got status %d and \"%s\"", status,
		    text == NULL ? "" : text, child->status, child->err);
}

void
assert_child_succeeds(child_body *body, void *arg, const char *text)
{
	assert_child_ended(child_run(body, arg), EXIT_SUCCESS, text);
}

void
assert_passed_or_skip(const struct child *child)
{
	if (child->status == SKIPPED_STATUS)
		skip();
	assert_child_ended(child, EXIT_SUCCESS, NULL);
}

static void
call(void *body)
{
	(*(void (**)(void))body)();
}

void
child_test_start(void **state)
{
	assert_passed_or_skip(child_run(call, *state));
}

void
skip_if(bool condition)
{
	if (condition)
		_exit(SKIPPED_STATUS);
}
