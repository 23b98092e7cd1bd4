/*
 * report_file.c: opens the file for each line, since a daemon closes descriptors that it does not
 * know. A line is one append, so processes can share a file.
 */
#include "observe/report_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/report.h"
#include "base/upcall.h"
#include "observe/path.h"
#include "os/os.h"

#define FILE_MODE 0644

static bool
append_line(const char *line, size_t length)
{
	KEEP_ERRNO;
	char path[PATH_BYTES], prefix[16];

	path_expand(path, conf.report_file, getpid());
	const long fd = syscall(SYS_openat, AT_FDCWD, path,
	    O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, FILE_MODE);

	if (fd < 0)
		return false;
	const struct iovec parts[] = {
		{ prefix, (size_t)snprintf(prefix, sizeof(prefix), "[%d] ", getpid()) },
		{ (void *)line, length }
	};
	const size_t bytes = parts[0].iov_len + length;
	const off_t end = lseek((int)fd, 0, SEEK_END);
	const bool written = (end < 0 || os_file_may_reach((size_t)end + bytes)) &&
	    syscall(SYS_writev, fd, parts, COUNT_OF(parts)) == (long)bytes;

	syscall(SYS_close, fd);
	return written;
}

/* 0 or an errno. It makes no file, since most processes never have anything to say. */
static int
check_path(char *path)
{
	char *name = strrchr(path, '/');

	if (faccessat(AT_FDCWD, path, W_OK, 0) == 0 || name == NULL)
		return 0;
	if (errno != ENOENT)
		return errno;
	name[1] = '\0';
	return faccessat(AT_FDCWD, path, W_OK, 0) == 0 ? 0 : errno;
}

static NOINLINE void
start(void)
{
	KEEP_ERRNO;
	char path[PATH_BYTES];

	path_anchor(conf.report_file);
	path_expand(path, conf.report_file, getpid());
	const int error = check_path(path);

	/* strerror() may allocate. */
	if (error != 0)
		report("uma: report_file: %s %s; while that lasts, reports go to stderr", path,
		    error == ENOENT ? "does not exist" : "cannot be written");
	atomic_store(&upcalls.write_report, append_line);
}

void
report_file_start(void)
{
	if (conf.report_file[0] != '\0' && atomic_load(&upcalls.write_report) == NULL)
		start();
}
