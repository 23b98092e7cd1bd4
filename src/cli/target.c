/*
 * target.c: reads a process through /proc, which neither stops it nor needs its files, so its
 * namespaces do not matter. The descriptor stays with that process even if its id is reused.
 */
#include "target.h"

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "command.h"
#include "os/clock.h"
#include "stats/text.h"

struct search {
	enum verdict verdict;
	struct stamp stamp;
	uint64_t resident_bytes;
};

uint64_t
unix_time_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static struct text
version_of(const struct stamp *stamp)
{
	char version[sizeof(stamp->version) + 1] = "";

	memcpy(version, stamp->version, sizeof(stamp->version));
	return text_for_terminal(version);
}

static void
insist(const struct target *target, enum verdict verdict, const struct stamp *stamp)
{
	switch (verdict) {
	case VERDICT_GOOD:
		return;
	case VERDICT_NOT_OURS:
		errx(EXIT_FAILURE,
		    target->path != NULL
			? "%s is not a snapshot; give a process id, or the path in stats_file="
			: "%s does not use libuma; start it with 'uma run', or link it with libuma",
		    target->name);
	case VERDICT_OTHER_BUILD:
		errx(EXIT_FAILURE,
		    "%s has another build of libuma, version %s, and this is uma %s; use the uma "
		    "that was built with it",
		    target->name, version_of(stamp).chars, version_of(&own_root.stamp).chars);
	case VERDICT_DAMAGED:
		errx(EXIT_FAILURE,
		    target->path != NULL
			? "%s is damaged or cut short; copy it again"
			: "%s has a heap that is damaged, or too large to read from outside; try "
			  "UMA_CONF=stats_file=PATH",
		    target->name);
	case VERDICT_NO_MEMORY:
		errx(EXIT_FAILURE, "no memory for a snapshot of %s", target->name);
	}
}

static _Noreturn void
fail_to_open(const struct target *target)
{
	int error = errno;

	/* /proc may hide other users' processes, or be absent. */
	if (error == ENOENT && kill((pid_t)target->pid, 0) != 0)
		error = errno;
	if (error == ESRCH)
		errx(EXIT_FAILURE,
		    "there is no %s; for one in a container, give the id that ps shows here",
		    target->name);
	errx(EXIT_FAILURE,
	    "cannot read %s: %s. That takes /proc and a debugger's rights: run as root, or as its "
	    "user where ptrace is allowed. Or start it with UMA_CONF=stats_file=PATH and run "
	    "'uma stat PATH'",
	    target->name, strerror(error));
}

static bool
read_memory(const struct remote *remote, void *to, uint64_t address, size_t bytes)
{
	const struct target *target = (const struct target *)remote;

	return pread(target->memory_fd, to, bytes, (off_t)address) == (ssize_t)bytes;
}

/* Of several copies of the library, all but one usually lie idle, so the largest heap is taken. */
static void
consider_object(struct target *target, uint64_t base, struct search *best)
{
	uint64_t address = remote_find_root(&target->remote, base);
	struct heap_root root;

	if (address == 0)
		return;
	enum verdict verdict = remote_read_root(&target->remote, address, &root);
	uint64_t bytes =
	    verdict == VERDICT_GOOD ? remote_resident_bytes(&target->remote, &root) : 0;

	if (best->verdict == VERDICT_NOT_OURS || bytes > best->resident_bytes) {
		*best = (struct search){ verdict, root.stamp, bytes };
		target->root_address = address;
	}
}

/* "start-end r--p offset device inode path". Returns 0 unless it may be an ELF object's start. */
static uint64_t
object_start(char *line)
{
	const char *range = strsep(&line, " "), *rights = strsep(&line, " ");
	const char *offset = strsep(&line, " "), *path = line != NULL ? strchr(line, '/') : NULL;

	if (path == NULL || strlen(rights) != 4 || rights[0] != 'r' || rights[3] != 'p' ||
	    strtoull(offset, NULL, 16) != 0)
		return 0;
	return strtoull(range, NULL, 16);
}

static int
open_in_thread(const struct target *target, int tasks, const char *thread, const char *name)
{
	char *path = format("%s/%s", thread, name);
	int fd = openat(tasks, path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 && errno != ENOENT && errno != ESRCH)
		fail_to_open(target);
	free(path);
	return fd;
}

/* False if the thread has no memory to show: it has ended, or it is the kernel's. */
static bool
search_thread(struct target *target, int tasks, const char *thread, struct search *best)
{
	FILE *maps = fdopen(open_in_thread(target, tasks, thread, "maps"), "r");
	char *line = NULL;
	size_t size = 0;

	if (maps == NULL)
		return false;
	while (getline(&line, &size, maps) > 0) {
		uint64_t base = object_start(line);

		if (target->memory_fd < 0)
			target->memory_fd = open_in_thread(target, tasks, thread, "mem");
		if (base != 0)
			consider_object(target, base, best);
	}
	free(line);
	(void)fclose(maps);
	return target->memory_fd >= 0;
}

/* The main thread may have left the others running. */
static void
open_process(struct target *target)
{
	struct search best = { .verdict = VERDICT_NOT_OURS };
	char *path = format("/proc/%" PRIu64 "/task", target->pid);
	DIR *tasks = opendir(path);
	const struct dirent *task;

	if (tasks == NULL)
		fail_to_open(target);
	free(path);
	while ((task = readdir(tasks)) != NULL) {
		if (task->d_name[0] != '.' &&
		    search_thread(target, dirfd(tasks), task->d_name, &best))
			break;
	}
	closedir(tasks);
	if (target->memory_fd < 0)
		errx(EXIT_FAILURE, "%s has no memory: it has ended, or it is a kernel thread",
		    target->name);
	insist(target, best.verdict, &best.stamp);
}

void
target_open(struct target *target, const char *argument)
{
	*target = (struct target){ .remote = { read_memory, REMOTE_MOST_READS }, .memory_fd = -1 };
	if (argument[0] == '\0' || argument[strspn(argument, "0123456789")] != '\0') {
		target->path = argument;
		target->name = format("'%s'", argument);
		return;
	}
	target->pid = strtoull(argument, NULL, 10);
	target->name = format("process %s", argument);
	if (target->pid == 0 || target->pid > INT32_MAX) {
		errno = ESRCH;
		fail_to_open(target);
	}
	open_process(target);
}

static bool
read_process(const struct target *target, struct reading *reading)
{
	struct heap_root root;

	*reading = (struct reading){
		.pid = target->pid, .unix_time_ms = unix_time_ms(), .time_us = clock_us()
	};
	if (remote_read_root(&target->remote, target->root_address, &root) != VERDICT_GOOD)
		return false;
	insist(target, remote_snapshot(&target->remote, &root, &reading->snapshot), &root.stamp);
	/* If it went meanwhile, the rest read as zeroes. */
	if (remote_read_root(&target->remote, target->root_address, &root) == VERDICT_GOOD)
		return true;
	reading_free(reading);
	return false;
}

static void
read_file(const struct target *target, struct reading *reading)
{
	int fd = open(target->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stats_file_header header = { 0 };
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		err(EXIT_FAILURE, "%s is neither a process id nor a file that can be read",
		    target->name);
	size_t bytes = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;

	if (bytes != 0 && pread(fd, &header, sizeof(header), 0) < 0)
		err(EXIT_FAILURE, "cannot read %s", target->name);
	insist(target, saved_judge_header(&header, bytes), &header.stamp);
	*reading = (struct reading){ .snapshot = malloc(sizeof(*reading->snapshot)),
		.pid = header.pid,
		.unix_time_ms = header.unix_time_ms,
		.time_us = header.unix_time_ms * 1000,
		.file = malloc(max_size(bytes, sizeof(header))) };
	if (reading->snapshot == NULL || reading->file == NULL)
		err(EXIT_FAILURE, NULL);
	ssize_t length = pread(fd, reading->file, bytes, 0);

	if (length < 0)
		err(EXIT_FAILURE, "cannot read %s", target->name);
	close(fd);
	insist(
	    target, saved_decode(reading->file, (size_t)length, reading->snapshot), &header.stamp);
}

bool
target_read(const struct target *target, struct reading *reading)
{
	if (target->path == NULL)
		return read_process(target, reading);
	read_file(target, reading);
	return true;
}

void
reading_free(const struct reading *reading)
{
	if (reading->file == NULL) {
		uma_snapshot_free(reading->snapshot);
		return;
	}
	free(reading->snapshot);
	free(reading->file);
}
