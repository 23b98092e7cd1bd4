/*
 * namespaces.h: a subject that runs as if in a container.
 */
#ifndef TEST_NAMESPACES_H
#define TEST_NAMESPACES_H

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "support/require.h"

/* Goes on in a child that is number 1, with the current directory as its root. False if refused. */
static inline bool
become_first_in_namespaces(void)
{
	if (unshare(CLONE_NEWPID | CLONE_NEWNS) != 0)
		return false;
	if (fork() != 0)
		pause();
	prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L);
	REQUIRE(getpid() == 1 && chroot(".") == 0 && chdir("/") == 0);
	return true;
}

#endif
