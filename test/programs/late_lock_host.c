/*
 * late_lock_host: forks while another thread is in each call of late_lock.c.
 */
#include "support/require.h"

#include <gnu/libc-version.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "late_lock.h"

static void *
call_popen(void *arg)
{
	REQUIRE(popen("true", "r") == NULL);
	return arg;
}

static void *
call_atfork(void *arg)
{
	REQUIRE(pthread_atfork(NULL, NULL, NULL) == 0);
	return arg;
}

static void
fork_during(void *call(void *))
{
	const unsigned int entries = late_lock_entries;
	pthread_t thread;
	int status;

	REQUIRE(pthread_create(&thread, NULL, call, NULL) == 0);
	while (late_lock_entries == entries)
		usleep(100);
	pid_t pid = fork();

	if (pid == 0) {
		call(NULL);
		_exit(0);
	}
	REQUIRE(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
	REQUIRE(pthread_join(thread, NULL) == 0);
}

int
main(void)
{
	if (IS_EMULATED())
		return 77;
	alarm(20);
	fork_during(call_popen);
	if (strverscmp(gnu_get_libc_version(), "2.36") >= 0)
		fork_during(call_atfork);
	return 0;
}
