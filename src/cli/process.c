/*
 * process.c: reads a process through /proc, which neither stops it nor needs its files, so its
 * namespaces do not matter. The descriptor stays with that process even if its id is reused.
 */
#include "process.h"

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "reclaim/helper.h"

struct search {
	struct process *process;
	enum verdict verdict;
	struct stamp stamp;
	uint64_t resident_bytes;
};

[[noreturn]] static void
fail_to_open(const struct process *process)
{
	errx(EXIT_FAILURE,
	    "cannot read %s: %s. That takes /proc and a debugger's rights: run as root, or as its "
	    "user where ptrace is allowed. For statistics alone, start it with "
	    "UMA_CONF=stats_file=PATH and run 'uma stat PATH'",
	    process->name, strerror(errno));
}

static bool
read_memory(const struct remote *remote, void *to, uint64_t address, size_t bytes)
{
	const struct process *process = (const struct process *)remote;

	return pread(process->memory_fd, to, bytes, (off_t)address) == (ssize_t)bytes;
}

/* Of several copies of the library, all but one usually lie idle, so the largest heap is taken. */
static void
consider_object(struct process *process, uint64_t base, struct search *best)
{
	uint64_t address = remote_find_root(&process->remote, base);
	struct heap_root root;

	if (address == 0)
		return;
	enum verdict verdict = remote_read_root(&process->remote, address, &root);
	uint64_t bytes =
	    verdict == VERDICT_GOOD ? remote_resident_bytes(&process->remote, &root) : 0;

	if (best->verdict == VERDICT_NOT_OURS || bytes > best->resident_bytes) {
		*best = (struct search){ process, verdict, root.stamp, bytes };
		process->root_address = address;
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
open_in_thread(const struct process *process, const char *thread, const char *name, int mode)
{
	char *path = format("%s/%s", thread, name);
	int fd = openat(process->tasks_fd, path, mode | O_CLOEXEC);

	if (fd < 0 && errno != ENOENT && errno != ESRCH)
		fail_to_open(process);
	free(path);
	return fd;
}

static FILE *
open_text(const struct process *process, const char *thread, const char *name)
{
	const int fd = open_in_thread(process, thread, name, O_RDONLY);

	return fd >= 0 ? fdopen(fd, "r") : NULL;
}

/* False if the thread has no memory to show: it has ended, or it is the kernel's. */
static bool
search_thread(const struct process *process, const char *thread, void *arg)
{
	struct search *best = arg;
	FILE *maps = open_text(process, thread, "maps");
	char *line = NULL;
	size_t size = 0;

	if (maps == NULL)
		return false;
	while (getline(&line, &size, maps) > 0) {
		uint64_t base = object_start(line);

		if (process->memory_fd < 0)
			best->process->memory_fd = open_in_thread(process, thread, "mem", O_RDONLY);
		if (base != 0)
			consider_object(best->process, base, best);
	}
	free(line);
	(void)fclose(maps);
	return process->memory_fd >= 0;
}

/* The main thread may have left the others running. */
enum verdict
process_open(struct process *process, uint64_t pid, const char *name, struct stamp *stamp)
{
	struct search best = { .process = process, .verdict = VERDICT_NOT_OURS };

	*process = (struct process){ .remote = { read_memory, REMOTE_MOST_READS },
		.name = name,
		.pid = pid,
		.memory_fd = -1 };
	if (pid == 0 || pid > INT32_MAX)
		return VERDICT_NO_PROCESS;
	char *path = format("/proc/%" PRIu64 "/task", process->pid);

	process->tasks_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	free(path);
	/* /proc may hide other users' processes, or be absent. */
	if (process->tasks_fd < 0 && kill((pid_t)pid, 0) != 0 && errno == ESRCH)
		return VERDICT_NO_PROCESS;
	if (process->tasks_fd < 0)
		fail_to_open(process);
	if (!process_find_thread(process, search_thread, &best))
		return VERDICT_ENDED;
	*stamp = best.stamp;
	return best.verdict;
}

bool
process_find_thread(const struct process *process,
    bool (*test)(const struct process *process, const char *thread, void *arg), void *arg)
{
	const int fd = openat(process->tasks_fd, ".", O_RDONLY | O_CLOEXEC);
	DIR *tasks = fd >= 0 ? fdopendir(fd) : NULL;
	const struct dirent *task;
	bool found = false;

	if (tasks == NULL)
		return false;
	while (!found && (task = readdir(tasks)) != NULL)
		found = task->d_name[0] != '.' && test(process, task->d_name, arg);
	closedir(tasks);
	return found;
}

char *
process_read_file(const struct process *process, const char *thread, const char *name)
{
	FILE *file = open_text(process, thread, name);
	char *text = NULL;

	if (file == NULL)
		return NULL;
	if (getdelim(&text, &(size_t){ 0 }, '\0', file) < 0) {
		free(text);
		text = NULL;
	}
	(void)fclose(file);
	return text;
}

static bool
is_stopped(const struct process *process, const char *thread, void *unused)
{
	char *status = process_read_file(process, thread, "status");
	/* Another uma may be waking a helper, whose stop says nothing. */
	const bool stopped = status != NULL &&
	    strstr(status, "\t" HELPER_RECLAIMER_NAME "\n") == NULL &&
	    strstr(status, "\t" HELPER_CALLER_NAME "\n") == NULL &&
	    strcasestr(status, "\nState:\tT") != NULL;

	(void)unused;
	free(status);
	return stopped;
}

bool
process_is_stopped(const struct process *process)
{
	return process_find_thread(process, is_stopped, NULL);
}

static bool
open_for_writes(const struct process *process, const char *thread, void *fd)
{
	char byte;

	close(*(int *)fd);
	*(int *)fd = open_in_thread(process, thread, "mem", O_RDWR);
	return PROCESS_READ(process, &byte, process->root_address);
}

void
process_allow_writes(struct process *process)
{
	process_find_thread(process, open_for_writes, &process->memory_fd);
}

bool
process_write(const struct process *process, uint64_t address, const void *from, size_t bytes)
{
	return pwrite(process->memory_fd, from, bytes, (off_t)address) == (ssize_t)bytes;
}
