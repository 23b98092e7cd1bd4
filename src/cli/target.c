/*
 * target.c: takes readings from a process or a file, and puts each verdict into words.
 */
#include "target.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "observe/stats/file.h"
#include "observe/stats/kernel.h"
#include "observe/stats/text.h"
#include "os/clock.h"

#define NOT_A_FILE "%s is neither a process id nor a file that can be read"

static struct text
version_of(const struct stamp *stamp)
{
	char version[sizeof(stamp->version) + 1] = "";

	memcpy(version, stamp->version, sizeof(stamp->version));
	return text_for_terminal(version);
}

static bool
is_good(const struct target *target, enum verdict verdict, const struct stamp *stamp)
{
	switch (verdict) {
	case VERDICT_GOOD:
		return true;
	case VERDICT_NOT_OURS:
		warnx(target->path != NULL
			? "%s is not a snapshot; give a process id, or the path in stats_file="
			: "%s does not use libuma; start it with 'uma run', or link it with libuma",
		    target->name);
		break;
	case VERDICT_OTHER_BUILD:
		warnx("%s has another build of libuma, version %s, and this is uma %s; use the uma "
		      "that was built with it",
		    target->name, version_of(stamp).chars, version_of(&own_root.stamp).chars);
		break;
	case VERDICT_DAMAGED:
		warnx(target->path != NULL
			? "%s is damaged or cut short; copy it again"
			: "%s has a heap that is damaged, or too large to read from outside; try "
			  "UMA_CONF=stats_file=PATH",
		    target->name);
		break;
	case VERDICT_NO_MEMORY:
		warnx("no memory for a snapshot of %s", target->name);
		break;
	case VERDICT_NO_PROCESS:
		warnx("there is no %s; for one in a container, give the id that ps shows here",
		    target->name);
		break;
	case VERDICT_ENDED:
		warnx("%s has no memory: it has ended, or it is a kernel thread", target->name);
	}
	return false;
}

static void
insist(const struct target *target, enum verdict verdict, const struct stamp *stamp)
{
	if (!is_good(target, verdict, stamp))
		exit(EXIT_FAILURE);
}

bool
target_is_pid(const char *argument)
{
	return argument[0] != '\0' && argument[strspn(argument, "0123456789")] == '\0';
}

static bool
read_group_id(const struct process *process, const char *thread, void *id)
{
	char *status = process_read_file(process, thread, "status");
	const char *line = status != NULL ? strstr(status, "\nTgid:") : NULL;
	const bool found = line != NULL;

	if (found)
		*(uint64_t *)id = strtoull(strchr(line, ':') + 1, NULL, 10);
	free(status);
	return found;
}

bool
target_try_open(struct target *target, const char *argument)
{
	struct stamp stamp = {};
	struct stat status;

	*target = (struct target){ .argument = argument };
	if (!target_is_pid(argument)) {
		target->path = argument;
		target->name = format("'%s'", argument);
		if (stat(argument, &status) != 0)
			err(EXIT_FAILURE, NOT_A_FILE, target->name);
		target->identity[0] = status.st_dev;
		target->identity[1] = status.st_ino;
		return true;
	}
	target->name = format("process %s", argument);
	target->identity[1] = strtoull(argument, NULL, 10);
	if (!is_good(target,
		process_open(&target->process, target->identity[1], target->name, &stamp), &stamp))
		return false;
	process_find_thread(&target->process, read_group_id, &target->identity[1]);
	return true;
}

void
target_open(struct target *target, const char *argument)
{
	if (!target_try_open(target, argument))
		exit(EXIT_FAILURE);
}

/* A file may have been replaced between the two looks. */
bool
target_is_same(const struct target *one, const struct target *other)
{
	return strcmp(one->argument, other->argument) == 0 ||
	    memcmp(one->identity, other->identity, sizeof(one->identity)) == 0;
}

static bool
read_kernels_count(const struct process *process, const char *thread, void *heap)
{
	char *status = process_read_file(process, thread, "status");
	const bool found = status != NULL && kernel_parse_status(status, heap);

	free(status);
	return found;
}

static bool
read_process(const struct target *target, struct reading *reading)
{
	const struct process *process = &target->process;
	struct heap_root root;

	*reading = (struct reading){ .target = target,
		.pid = process->pid,
		.unix_time_ms = stats_unix_time_ms(),
		.time_us = clock_us() };
	if (remote_read_root(&process->remote, process->root_address, &root) != VERDICT_GOOD)
		return false;
	insist(target, remote_snapshot(&process->remote, &root, &reading->snapshot), &root.stamp);
	process_find_thread(process, read_kernels_count, &reading->snapshot->heap);
	/* If it went meanwhile, the rest read as zeroes. */
	if (remote_read_root(&process->remote, process->root_address, &root) == VERDICT_GOOD)
		return true;
	reading_free(reading);
	return false;
}

static void
read_file(const struct target *target, struct reading *reading)
{
	int fd = open(target->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct format_header header = {};
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		err(EXIT_FAILURE, NOT_A_FILE, target->name);
	size_t bytes = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;

	if (bytes != 0 && pread(fd, &header, sizeof(header), 0) < 0)
		err(EXIT_FAILURE, "cannot read %s", target->name);
	insist(target, saved_judge_header(&header, bytes), &header.stamp);
	void *content = malloc(max_size(bytes, sizeof(header)));
	ssize_t length = content != NULL ? pread(fd, content, bytes, 0) : -1;
	struct saved *saved;

	if (length < 0)
		err(EXIT_FAILURE, "cannot read %s", target->name);
	close(fd);
	insist(target, saved_decode(content, (size_t)length, &saved), &header.stamp);
	free(content);
	*reading = (struct reading){ .target = target,
		.snapshot = &saved->snapshot,
		.pid = saved->header.pid,
		.unix_time_ms = saved->header.unix_time_ms,
		.time_us = saved->header.unix_time_ms * 1000,
		.file = saved,
		.class_sizes = saved->class_sizes };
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
	if (reading->file == NULL)
		uma_snapshot_free(reading->snapshot);
	free(reading->file);
}
