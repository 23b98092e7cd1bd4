/*
 * script.h: a process under test, and shell scripts that see its $PID and start in an empty
 * directory.
 */
#ifndef STAT_SCRIPT_H
#define STAT_SCRIPT_H

#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "observe/stats/root.h"
#include "os/os.h"
#include "support/mockfs.h"
#include "support/test.h"

#define STAT_TEST(test) cmocka_unit_test_setup_teardown(test, enter_directory, clean_up)

static pid_t subject;

static inline int
enter_directory(void **state)
{
	return mockfs_setup(state) != 0 || chdir(((struct mockfs *)*state)->root) != 0;
}

static inline void
stop_subject(void)
{
	if (subject != 0) {
		kill(subject, SIGKILL);
		waitpid(subject, NULL, 0);
	}
	subject = 0;
}

static inline int
clean_up(void **state)
{
	stop_subject();
	return mockfs_teardown(state);
}

static inline void
name_subject(pid_t pid)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", pid);
	assert_int_equal(setenv("PID", text, 1), 0);
}

/* Returns once the subject has written to its stdout; false if it ended first. */
static inline bool
start(child_body *body, const char *arg)
{
	int ends[2];
	char byte;

	stop_subject();
	assert_int_equal(pipe(ends), 0);
	fflush(NULL);
	subject = fork();
	assert_true(subject >= 0);
	if (subject == 0) {
		/* Where Yama lets only ancestors look, this admits the test's other children. */
		prctl(PR_SET_PTRACER, (long)getppid(), 0L, 0L, 0L);
		prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L);
		REQUIRE(dup2(ends[1], STDOUT_FILENO) >= 0);
		body((void *)arg);
		_exit(EXIT_FAILURE);
	}
	close(ends[1]);
	name_subject(subject);
	bool ready = read(ends[0], &byte, 1) == 1;

	close(ends[0]);
	return ready;
}

static inline void
become_script(void *script)
{
	execl("/bin/sh", "sh", "-c", script, NULL);
}

static inline void
start_script(const char *script)
{
	assert_true(start(become_script, script));
}

static inline void
say_ready(void)
{
	REQUIRE(write(STDOUT_FILENO, "\n", 1) == 1);
}

static inline void *
say_ready_and_wait(void *unused)
{
	say_ready();
	pause();
	return unused;
}

static inline const struct child *
shell(const char *script)
{
	return child_run(become_script, (void *)script);
}

static inline void
assert_prints(const char *script, const char *part)
{
	const struct child *child = shell(script);

	assert_child_ended(child, 0, NULL);
	if (strstr(child->out, part) == NULL)
		fail_msg("%s printed no \"%s\" in:\n%s", script, part, child->out);
}

static inline void
assert_refused(const char *script, int status, const char *message)
{
	const struct child *child = shell(script);

	assert_child_ended(child, status, message);
	assert_string_equal(child->out, "");
}

static inline void
claim_another_version(void *unused)
{
	char *version = (char *)own_root.stamp.version;
	uintptr_t page = round_down((uintptr_t)version, os_page_size());

	REQUIRE(
	    mprotect((void *)page, (uintptr_t)(&own_root + 1) - page, PROT_READ | PROT_WRITE) == 0);
	__asm__("" : "+r"(version)); /* Or the compiler would know that it is constant. */
	memcpy(version, "9.9\033", 5);
	say_ready_and_wait(unused);
}

static inline void
refuse_debuggers(void *unused)
{
	prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L);
	say_ready_and_wait(unused);
}

static inline void
become_script_without_rights(void *script)
{
	REQUIRE(geteuid() != 0 || prctl(PR_CAPBSET_DROP, (long)CAP_SYS_PTRACE, 0L, 0L, 0L) == 0);
	become_script(script);
}

#endif
