/*
 * profiling.c: readies a profile's file, so that a bad path is refused before the program runs.
 */
#include "profiling.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "observe/profile/print.h"

void
profiling_prepare(const char *path)
{
	const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
	char start[sizeof(PROFILE_MAGIC)] = "";
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		err(EXIT_UMA_FAILED, "cannot write a profile to '%s'", path);
	if (!S_ISREG(status.st_mode))
		errx(EXIT_UMA_FAILED, "cannot write a profile to '%s': it is not a regular file",
		    path);
	if (read(fd, start, sizeof(start) - 1) != 0 && strcmp(start, PROFILE_MAGIC) != 0)
		errx(EXIT_UMA_FAILED, "will not write over '%s', which is not a profile", path);
	char *absolute = realpath(path, NULL), *pid = format("%d", getpid());

	if (absolute == NULL || ftruncate(fd, 0) != 0 ||
	    setenv(PROFILE_VARIABLE, absolute, 1) != 0 || setenv(PROFILE_PID_VARIABLE, pid, 1) != 0)
		err(EXIT_UMA_FAILED, "cannot write a profile to '%s'", path);
	free(absolute);
	free(pid);
	close(fd);
}
