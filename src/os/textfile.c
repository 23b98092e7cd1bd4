/*
 * textfile.c: a line reader on bare system calls.
 *
 * Touches: the caller's struct textfile, and one descriptor between open and close.
 * Locks:   none.
 */
#include "os/textfile.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/os.h"

#define SHORT_PATH_SIZE 512

/* libc's wrappers for these calls are cancellation points; syscall() is not. */
static long
call_keeping_errno(long number, long first, long second, long third)
{
	KEEP_ERRNO;
	long result;

	do
		result = syscall(number, first, second, third);
	while (result < 0 && errno == EINTR);
	return result;
}

/* Never retried: Linux releases the descriptor even when it reports EINTR. */
static void
close_descriptor(int fd)
{
	KEEP_ERRNO;

	syscall(SYS_close, fd);
}

static int
open_path(const char *path)
{
	return (int)call_keeping_errno(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);
}

bool
textfile_exists(const char *path)
{
	return call_keeping_errno(SYS_faccessat, AT_FDCWD, (long)path, F_OK) == 0;
}

bool
textfile_open(struct textfile *file, const char *path)
{
	file->fd = open_path(path);
	file->start = file->end = 0;
	return file->fd >= 0;
}

/* Moves the unfinished line to the front and reads more after it. Returns as read() does. */
static long
refill(struct textfile *file)
{
	file->end -= file->start;
	memmove(file->buffer, file->buffer + file->start, file->end);
	file->start = 0;

	long count = call_keeping_errno(SYS_read, file->fd, (long)(file->buffer + file->end),
	    (long)(sizeof(file->buffer) - file->end));

	if (count > 0)
		file->end += (size_t)count;
	return count;
}

char *
textfile_line(struct textfile *file)
{
	for (bool overlong = false; file->fd >= 0;) {
		char *line = file->buffer + file->start;
		char *newline = memchr(line, '\n', file->end - file->start);

		if (newline != NULL) {
			*newline = '\0';
			file->start = (size_t)(newline + 1 - file->buffer);
			if (!overlong)
				return line;
			overlong = false;
			continue;
		}
		if (file->end - file->start == sizeof(file->buffer)) {
			overlong = true;
			file->start = file->end;
		}

		long count = refill(file);

		if (count < 0 || (count == 0 && file->end == 0)) {
			close_descriptor(file->fd);
			file->fd = -1;
		} else if (count == 0) { /* The last line lacks its newline. */
			file->buffer[file->end++] = '\n';
		}
	}
	return NULL;
}

char *
textfile_read(const char *root, const char *name, char *text, size_t size)
{
	char path[SHORT_PATH_SIZE];
	long count = 0;
	int fd = -1;

	if (strlen(root) + strlen(name) < sizeof(path)) {
		memcpy(stpcpy(path, root), name, strlen(name) + 1);
		fd = open_path(path);
	}
	if (fd >= 0) {
		count = call_keeping_errno(SYS_read, fd, (long)text, (long)size - 1);
		close_descriptor(fd);
	}
	text[count > 0 ? count : 0] = '\0';
	return text;
}

bool
textfile_number(const char *text, uint64_t *value)
{
	uint64_t number = 0;

	if (text == NULL || *text == '\0')
		return false;
	for (; *text != '\0'; text++) {
		if (*text < '0' || *text > '9' || ckd_mul(&number, number, 10U) ||
		    ckd_add(&number, number, (uint64_t)(*text - '0')))
			return false;
	}
	*value = number;
	return true;
}
