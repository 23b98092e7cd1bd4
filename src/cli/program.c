/*
 * program.c: follows a name through PATH and "#!" lines to the file that will really run.
 */
#include "program.h"

#include "command.h"
#include "executable.h"

#include <endian.h>
#include <err.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define DEFAULT_PATH "/bin:/usr/bin" /* execvp()'s. */
#define SCRIPT_DEPTH_MAX 5           /* The kernel's. */

static bool
is_runnable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0;
}

char *
program_find(const char *name)
{
	const char *dir = getenv("PATH");

	if (strchr(name, '/') != NULL)
		return is_runnable(name) ? format("%s", name) : NULL;
	for (dir = dir == NULL ? DEFAULT_PATH : dir;; dir++) {
		int length = (int)strcspn(dir, ":");
		char *path = format("%.*s%s%s", length, dir, length == 0 ? "" : "/", name);

		if (is_runnable(path))
			return path;
		free(path);
		dir += length;
		if (*dir == '\0')
			return NULL;
	}
}

static bool
grants_capabilities(const char *path, bool no_new_privileges)
{
	struct vfs_ns_cap_data caps = {};

	if (getxattr(path, "security.capability", &caps, sizeof(caps)) < 0)
		return false;
	return (le32toh(caps.magic_etc) & VFS_CAP_FLAGS_EFFECTIVE) != 0 ||
	    (!no_new_privileges && (caps.data[0].permitted | caps.data[1].permitted) != 0);
}

/* When a program gains privilege, the kernel sets AT_SECURE and the loader drops LD_PRELOAD. */
static const char *
privilege_obstacle(const char *path)
{
	const mode_t setgid_bits = S_ISGID | S_IXGRP;
	const bool no_new_privileges = prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) == 1;
	struct statvfs mount;
	struct stat status;

	if (stat(path, &status) != 0 || statvfs(path, &mount) != 0 || (mount.f_flag & ST_NOSUID))
		return NULL;
	if (getuid() != 0 && grants_capabilities(path, no_new_privileges))
		return "has file capabilities";
	if (no_new_privileges)
		return NULL;
	if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
		return "is setuid";
	if ((status.st_mode & setgid_bits) == setgid_bits && status.st_gid != getgid())
		return "is setgid";
	return NULL;
}

static bool
same_file(const char *one, const char *other)
{
	struct stat a, b;

	return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	    a.st_ino == b.st_ino;
}

/* musl declares basename() in a form that C23 cannot call. */
static const char *
file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash != NULL ? slash + 1 : path;
}

/* The library was built with this command, so it suits the programs that are linked like it. */
static const char *
linking_obstacle(const char *path, const struct executable *program)
{
	char *self_path = executable_self();
	struct executable self;

	executable_read(self_path, &self);
	free(self_path);
	if (program->kind == EXECUTABLE_ELF32)
		return "is a 32-bit program";
	if (program->kind != EXECUTABLE_ELF || self.kind != EXECUTABLE_ELF)
		return NULL;
	if (program->machine != self.machine)
		return "is built for another processor";
	if (program->interpreter[0] == '\0') /* The loader itself names none, yet preloads. */
		return same_file(path, self.interpreter) ? NULL : "is statically linked";
	if (strcmp(file_name(program->interpreter), file_name(self.interpreter)) != 0)
		return "uses another C library";
	return NULL;
}

/* The file that a script hands over to, or NULL. The caller frees it. */
static char *
interpreter_of(const struct executable *script)
{
	if (strcmp(file_name(script->interpreter), "env") == 0)
		return program_find(script->argument);
	return format("%s", script->interpreter);
}

static void
warn_of_allocator(const char *path)
{
	const char *allocator = executable_allocator(path);

	if (allocator != NULL)
		warnx("%s has %s linked into it, which preloading libuma does not replace", path,
		    allocator);
}

void
program_warn_unless_preloadable(const char *found)
{
	char *path = format("%s", found);
	struct executable program;

	for (unsigned int depth = 0; depth <= SCRIPT_DEPTH_MAX; depth++) {
		if (path == NULL || !is_runnable(path))
			break;
		executable_read(path, &program);
		if (program.kind == EXECUTABLE_SCRIPT) {
			free(path);
			path = interpreter_of(&program);
			continue;
		}

		const char *obstacle = linking_obstacle(path, &program);

		if (obstacle == NULL)
			obstacle = privilege_obstacle(path);
		if (obstacle != NULL)
			warnx("%s %s, so libuma cannot be preloaded into it", path, obstacle);
		else if (program.kind == EXECUTABLE_ELF && program.interpreter[0] != '\0')
			warn_of_allocator(path);
		break;
	}
	free(path);
}
