/*
 * watch.c: preloaded, it has uma stat --watch look at the process from start to end, and fails the
 * measurement otherwise. Rows are short, so it looks twenty times as often as the default.
 */
#include <err.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_US 200

static pid_t watcher;

static void
require_watcher(void)
{
	if (waitpid(watcher, NULL, WNOHANG) != 0) {
		warnx("uma stat is not watching");
		_exit(EXIT_FAILURE);
	}
}

static void __attribute__((constructor))
start_watcher(void)
{
	int output = memfd_create("uma stat", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions;
	char pid[16];

	(void)snprintf(pid, sizeof(pid), "%d", getpid());
	/* Where Yama lets only ancestors look, this admits descendants. */
	prctl(PR_SET_PTRACER, (long)getpid(), 0L, 0L, 0L);
	posix_spawn_file_actions_init(&actions);
	if (posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) != 0 ||
	    posix_spawn(&watcher, UMA_COMMAND, &actions, NULL,
		(char *[]){ "uma", "stat", "--watch=0.05", pid, NULL }, (char *[]){ NULL }) != 0)
		errx(EXIT_FAILURE, "cannot run " UMA_COMMAND);
	posix_spawn_file_actions_destroy(&actions);
	while (lseek(output, 0, SEEK_CUR) == 0) {
		require_watcher();
		usleep(POLL_US);
	}
	close(output);
}

static void __attribute__((destructor))
stop_watcher(void)
{
	require_watcher();
	kill(watcher, SIGKILL);
	waitpid(watcher, NULL, 0);
}
