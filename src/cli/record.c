/*
 * record.c: readies a trace's file, so that a bad path is refused before the program runs.
 */
#include "record.h"

#include "../observe/owner.h"
#include "../observe/trace/format.h"
#include "command.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

void
record_prepare(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
	struct trace_header header = {};
	static struct textfile scratch;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		err(EXIT_UMA_FAILED, "cannot record to '%s'", path);
	if (!S_ISREG(status.st_mode))
		errx(EXIT_UMA_FAILED, "cannot record to '%s': it is not a regular file", path);
	bool is_locked = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;

	if (!is_locked && read(fd, &header, sizeof(header)) != 0 &&
	    memcmp(header.magic, TRACE_MAGIC, sizeof(header.magic)) != 0)
		errx(EXIT_UMA_FAILED, "will not record over '%s', which is not a trace", path);
	char *absolute = realpath(path, NULL);

	if (is_locked ||
	    (absolute != NULL && owner_has_file((pid_t)header.pid, fd, absolute, &scratch)))
		errx(EXIT_UMA_FAILED, "cannot record to '%s': another process is using it", path);
	if (absolute == NULL || ftruncate(fd, 0) != 0 || setenv(TRACE_VARIABLE, absolute, 1) != 0)
		err(EXIT_UMA_FAILED, "cannot record to '%s'", path);
	free(absolute);
	close(fd);
}
