/*
 * file.c: a window that moves along the trace. It uses bare system calls, since libc's are
 * cancellation points.
 */
#include "observe/trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/os.h"

#define WINDOW_MAX_BYTES MIB
#define NAMES_TO_TRY 10000u

static int
open_file(const char *path, int flags, struct stat *status)
{
	int fd =
	    (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NONBLOCK | flags, 0666);

	if (fd >= 0 && fstat(fd, status) != 0)
		*status = (struct stat){};
	return fd;
}

/* -1 with errno if the name no longer leads to the trace. */
static int
reopen(const struct trace_file *file)
{
	struct stat status;
	int fd = open_file(file->path, 0, &status);

	if (fd < 0 || (status.st_dev == file->device && status.st_ino == file->inode))
		return fd;
	syscall(SYS_close, fd);
	errno = ESTALE;
	return -1;
}

SPARSE HIDDEN char trace_zeroes[64 * KIB];

/* A full disk must show here, as an error, and not later as a SIGBUS in the program. */
static int
write_zeroes(int fd, size_t offset, size_t end)
{
	if (!os_file_may_reach(end))
		return EFBIG;
	while (offset < end) {
		long written = syscall(SYS_pwrite64, fd, trace_zeroes,
		    min_size(end - offset, sizeof(trace_zeroes)), offset);

		if (written < 0 && errno != EINTR)
			return errno;
		offset += written > 0 ? (size_t)written : 0;
	}
	return 0;
}

/* Windows double, so that a short-lived process leaves a small file. */
static int
move_window(struct trace_file *file, int fd)
{
	const size_t offset = file->used_bytes;
	const size_t bytes = clamp_size(offset, os_page_size(), WINDOW_MAX_BYTES);
	int error = write_zeroes(fd, offset, offset + bytes);

	if (error != 0)
		return error;
	void *window = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	if (window == MAP_FAILED)
		return errno;
	madvise(window, bytes, MADV_DONTFORK);
	/* The first window stays, to show that the file is in use: see observe/owner.h. */
	if (file->window_offset != 0)
		munmap(file->window, file->window_bytes);
	file->window = window;
	file->window_offset = offset;
	file->window_bytes = bytes;
	return 0;
}

/* EEXIST if the file is, or was, another process's. */
static int
lock_file(struct trace_file *file, int flags)
{
	struct stat status;
	int fd = open_file(file->path, O_CREAT | flags, &status), error = EEXIST;

	if (fd < 0)
		return errno;
	if (!S_ISREG(status.st_mode))
		error = TRACE_NOT_A_FILE;
	else if (status.st_size == 0 && flock(fd, LOCK_EX | LOCK_NB) != 0)
		error = errno == EWOULDBLOCK ? EEXIST : errno;
	else if (fstat(fd, &status) == 0 && status.st_size == 0)
		error = move_window(file, fd);
	file->device = status.st_dev;
	file->inode = status.st_ino;
	syscall(SYS_close, fd);
	return error;
}

int
trace_file_create(struct trace_file *file, const char *path)
{
	int error = EEXIST;

	for (unsigned attempt = 0; error == EEXIST && attempt < NAMES_TO_TRY; attempt++) {
		if (attempt == 0)
			(void)snprintf(file->path, sizeof(file->path), "%s", path);
		else if (attempt == 1)
			(void)snprintf(file->path, sizeof(file->path), "%s.%d", path, getpid());
		else
			(void)snprintf(
			    file->path, sizeof(file->path), "%s.%d.%u", path, getpid(), attempt);
		error = lock_file(file, attempt == 0 ? 0 : O_EXCL);
	}
	return error;
}

int
trace_file_add_block(struct trace_file *file, void **block)
{
	if (file->used_bytes == file->window_offset + file->window_bytes) {
		int fd = reopen(file);

		if (fd < 0)
			return errno;
		int error = move_window(file, fd);

		syscall(SYS_close, fd);
		if (error != 0)
			return error;
	}
	*block = file->window + (file->used_bytes - file->window_offset);
	file->used_bytes += TRACE_BLOCK_BYTES;
	return 0;
}

void
trace_file_finish(struct trace_file *file)
{
	int fd = reopen(file);

	if (fd < 0)
		return;
	syscall(SYS_ftruncate, fd, file->used_bytes);
	syscall(SYS_close, fd);
}
