/*
 * lockless.c: preloaded, it plays overlayfs, where a mapping does not keep a file's lock.
 */
#include <sys/file.h>

int
flock(int fd, int operation)
{
	(void)fd, (void)operation;
	return 0;
}
