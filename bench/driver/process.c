/*
 * process.c: starts processes, waits for them and reads their reports.
 */
#include "process.h"

#include <assert.h>
#include <err.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common.h"
#include "rows.h"
#include "settings.h"
#include "text.h"

#define WATCH_INTERVAL_MS 10
#define WAIT_INTERVAL_MS 100

void
words_add(struct words *words, const char *const *more)
{
	for (; *more != NULL; more++) {
		assert(words->count < WORDS_MAX);
		words->items[words->count++] = *more;
	}
}

static void
print_for_shell(const struct words *words)
{
	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i];
		bool plain =
		    word[0] != '\0' && strpbrk(word, " \t\n'\"\\$`&|;<>()*?[]#~!{}") == NULL;

		fputs(plain ? " " : " '", stderr);
		for (; *word != '\0'; word++)
			fprintf(stderr, *word == '\'' ? "'\\'%c" : "%c", *word);
		fputs(plain ? "" : "'", stderr);
	}
}

/* Output goes to files in memory, since a pipe would need a reader running beside the process. */
static int
output_create(void)
{
	int fd = memfd_create("uma-bench", MFD_CLOEXEC);

	if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND) != 0)
		err(EXIT_FAILURE, "memfd_create");
	return fd;
}

static const char *
output_read(int fd)
{
	size_t size = (size_t)MAX(lseek(fd, 0, SEEK_END), 0);
	char *text = must(calloc(1, size + 1));

	if (pread(fd, text, size, 0) < 0)
		err(EXIT_FAILURE, "cannot read a report");
	return text;
}

static const char *
output_take(int fd)
{
	const char *text = output_read(fd);

	close(fd);
	return text;
}

void
process_start(struct process *process)
{
	posix_spawn_file_actions_t actions;

	if (settings.verbose) {
		fputs("env -i", stderr);
		print_for_shell(&process->environment);
		print_for_shell(&process->argv);
		fprintf(stderr, " %d>&1\n", REPORT_FD);
	}
	process->report_fd = output_create();
	process->stderr_fd = output_create();
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, process->stderr_fd, STDERR_FILENO);
	posix_spawn_file_actions_adddup2(&actions, process->report_fd, REPORT_FD);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
	posix_spawn_file_actions_adddup2(
	    &actions, process->drop_stdout ? STDIN_FILENO : REPORT_FD, STDOUT_FILENO);
	if (process->directory != NULL)
		posix_spawn_file_actions_addchdir_np(&actions, process->directory);
	cpus_bind(process->placement);
	process->start_ns = now_ns();
	int error = posix_spawn(&process->pid, process->argv.items[0], &actions, NULL,
	    (char *const *)process->argv.items, (char *const *)process->environment.items);

	if (error != 0)
		errx(EXIT_FAILURE, "cannot run %s: %s", process->argv.items[0], strerror(error));
	process->pid_fd = (int)syscall(SYS_pidfd_open, process->pid, 0);
	if (process->pid_fd < 0)
		err(EXIT_FAILURE, "pidfd_open");
	posix_spawn_file_actions_destroy(&actions);
}

bool
process_ended(const struct process *process, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = process->pid_fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

bool
process_has_reported(struct process *process)
{
	if (lseek(process->report_fd, 0, SEEK_END) <= 0)
		return false;
	process->report = output_read(process->report_fd);
	return true;
}

static double
seconds_running(const struct process *process)
{
	return (double)(now_ns() - process->start_ns) / NS_PER_S;
}

bool
process_overdue(const struct process *process)
{
	return seconds_running(process) > settings.timeout_s;
}

static void
sample_rss(struct process *process)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", process->pid);
	size_t bytes = status_bytes(path, "VmRSS:");

	if (bytes != 0)
		json_array_append_new(process->rss_over_time,
		    json_pack("[ff]", seconds_running(process), (double)bytes / MIB));
}

/* How it ended, and the first line of its complaint, cut down to ASCII that prints. */
static const char *
describe_failure(int status, const char *complaint)
{
	char line[256];
	size_t length = 0;

	complaint += strspn(complaint, "\n");
	while (length < sizeof(line) - 1 && complaint[length] >= ' ' && complaint[length] <= '~')
		length++;
	snprintf(line, length + 1, "%s", complaint);
	return format("%s%s%s",
	    WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
				: format("exit status %d", WEXITSTATUS(status)),
	    length > 0 ? ": " : "", line);
}

bool
process_finish(struct process *process)
{
	int interval_ms = process->watch_rss ? WATCH_INTERVAL_MS : WAIT_INTERVAL_MS;
	bool killed = false;
	int status;

	if (process->watch_rss)
		process->rss_over_time = must(json_array());
	while (!killed && !process_ended(process, interval_ms)) {
		if (process->watch_rss)
			sample_rss(process);
		killed = process_overdue(process) && kill(process->pid, SIGKILL) == 0;
	}
	process->elapsed_ns = now_ns() - process->start_ns;
	if (waitpid(process->pid, &status, 0) < 0)
		err(EXIT_FAILURE, "waitpid");
	close(process->pid_fd);
	process->report = output_take(process->report_fd);
	const char *complaint = output_take(process->stderr_fd);

	if (settings.verbose)
		fputs(complaint, stderr);
	if (killed)
		process->error = format("timed out after %g s", settings.timeout_s);
	else if (status != 0)
		process->error = describe_failure(status, complaint);
	free((void *)complaint);
	return process->error == NULL;
}

bool
process_run(struct process *process)
{
	process_start(process);
	return process_finish(process);
}

const char *
report_next(const char **cursor, const char *key)
{
	for (const char *found; (found = strstr(*cursor, key)) != NULL;) {
		bool starts_word = found == *cursor || found[-1] == '\n' || found[-1] == ' ';
		const char *rest = found + strlen(key);

		*cursor = strchrnul(rest, '\n');
		if (starts_word && *rest == ' ')
			return format("%.*s", (int)(*cursor - rest - 1), rest + 1);
	}
	return NULL;
}

const char *
report_text(const struct process *process, const char *key)
{
	const char *cursor = process->report;

	return report_next(&cursor, key);
}

double
report_number(const struct process *process, const char *key)
{
	const char *cursor = process->report;
	double greatest = NAN;

	for (const char *text; (text = report_next(&cursor, key)) != NULL;)
		greatest = fmax(greatest, strtod(text, NULL));
	return greatest;
}
