/*
 * owner.c: looks for a file among another process's mappings.
 */
#include "observe/owner.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define KERNEL_OVERLAYFS_MAGIC 0x794c7630
#define LINKS_FOR_ONE_THREAD 3

static const char *
last_component(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash != NULL ? slash + 1 : path;
}

/*
 * "range rights offset device inode path". Overlayfs may show the inode of either layer, and the
 * directories depend on the root, so the name alone will also do.
 */
static bool
maps_file(char *line, const char *name, uint64_t inode)
{
	char *fields[5];
	uint64_t number = 0;

	for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
		fields[i] = strsep(&line, " ");
	return line != NULL && strchr(fields[1], 's') != NULL &&
	    ((textfile_number(fields[4], &number) && number == inode) ||
		strcmp(last_component(line), name) == 0);
}

/* Where the mappings are hidden and the lock means nothing, a live process is believed. */
static bool
may_have_file(pid_t owner, int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 && system.f_type == KERNEL_OVERLAYFS_MAGIC &&
	    (kill(owner, 0) == 0 || errno == EPERM);
}

bool
owner_has_file(pid_t owner, int fd, const char *path, struct textfile *scratch)
{
	char name[sizeof("/proc/-2147483648/maps")];
	bool found = false, listed = false;
	struct stat status;

	if (owner <= 0 || owner == getpid() || fstat(fd, &status) != 0)
		return false;
	(void)snprintf(name, sizeof(name), "/proc/%d/maps", owner);
	if (!textfile_open(scratch, name))
		return may_have_file(owner, fd);
	for (char *line; (line = textfile_line(scratch)) != NULL; listed = true)
		found = found || maps_file(line, last_component(path), status.st_ino);
	if (listed)
		return found;
	/* Its main thread has left. The others may go on. */
	(void)snprintf(name, sizeof(name), "/proc/%d/task", owner);
	return stat(name, &status) == 0 && status.st_nlink > LINKS_FOR_ONE_THREAD &&
	    may_have_file(owner, fd);
}
