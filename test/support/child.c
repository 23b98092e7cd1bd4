#include "test.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIGNAL_STATUS(signal) (128 + (signal))

struct command {
	const char *const *argv;
	const char *const *env;
};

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

const struct child *
child_run(child_body *body, void *arg)
{
	static struct child child;
	int out = memfd_create("stdout", MFD_CLOEXEC), err = memfd_create("stderr", MFD_CLOEXEC);
	int status;

	assert_true(out >= 0 && err >= 0);
	fflush(NULL);
	child.pid = fork();
	assert_true(child.pid >= 0);
	if (child.pid == 0) {
		REQUIRE(dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0);
		REQUIRE(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) == 0);
		leave_cmocka();
		alarm(CHILD_TIMEOUT_S);
		body(arg);
		fflush(NULL);
		_exit(EXIT_SUCCESS);
	}
	while (waitpid(child.pid, &status, 0) != child.pid)
		assert_int_equal(errno, EINTR);
	child.status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS(WTERMSIG(status));
	collect(out, child.out);
	collect(err, child.err);
	return &child;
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

void
assert_child_ended(const struct child *child, int status, const char *text)
{
	bool said = text == NULL ? child->err[0] == '\0' : strstr(child->err, text) != NULL;

	if (child->status != status || !said)
		fail_msg("wanted status %d and \"%s\" on stderr; got status %d and \"%s\"", status,
		    text == NULL ? "" : text, child->status, child->err);
}

void
assert_child_aborts(child_body *body, void *arg, const char *text)
{
	assert_child_ended(child_run(body, arg), SIGNAL_STATUS(SIGABRT), text);
}

void
assert_child_succeeds(child_body *body, void *arg, const char *text)
{
	assert_child_ended(child_run(body, arg), EXIT_SUCCESS, text);
}
