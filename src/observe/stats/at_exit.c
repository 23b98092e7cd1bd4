/*
 * at_exit.c: the report as a program exits. Many programs have closed stderr by then, so a copy of
 * it is kept. A forked child drops the copy and reports nothing: it may become a daemon.
 */
#include "observe/stats/at_exit.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/conf.h"
#include "observe/stats/collect.h"
#include "observe/stats/kernel.h"
#include "observe/stats/print.h"
#include "observe/stats/text.h"

#define LEAST_DESCRIPTOR 100 /* Above those that scripts choose. */

static _Atomic bool wanted;
static int copy;
static struct stat original;

/* The program may have closed it, and the number may since have gone to a file of its own. */
static bool
is_original(int fd)
{
	struct stat now;

	return fstat(fd, &now) == 0 && now.st_dev == original.st_dev &&
	    now.st_ino == original.st_ino;
}

static void
cancel(void)
{
	if (atomic_exchange(&wanted, false) && is_original(copy))
		close(copy);
}

void
stats_at_exit_start(void)
{
	if (!conf.stats_at_exit)
		return;
	int saved_errno = errno;

	if (fstat(STDERR_FILENO, &original) == 0) {
		copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, LEAST_DESCRIPTOR);
		pthread_atfork(NULL, NULL, cancel);
		atomic_store(&wanted, true);
	}
	errno = saved_errno;
}

static void
print_to(int fd)
{
	struct uma_snapshot *snapshot = snapshot_take(&own_view);
	FILE *stream = fdopen(fd, "w");

	if (snapshot != NULL && stream != NULL) {
		static struct textfile scratch;

		if (conf.extras)
			kernel_read_own(&scratch, &snapshot->heap);
		(void)fprintf(stream, "uma: statistics of %s (process %d) at exit\n",
		    text_for_terminal(program_invocation_short_name).chars, getpid());
		print_snapshot(snapshot, NULL, stream,
		    UMA_PRINT_ZONES | UMA_PRINT_SUMMARY |
			(snapshot->type_count != 0 ? UMA_PRINT_TYPES : 0u));
	}
	if (stream != NULL)
		(void)fclose(stream);
	snapshot_free(snapshot);
}

void
stats_at_exit_finish(void)
{
	if (!atomic_exchange(&wanted, false))
		return;
	bool has_copy = is_original(copy);
	sigset_t broken_pipe, mask;

	if (!has_copy && !is_original(STDERR_FILENO))
		return;
	/* A reader that has left must not kill a program whose own output is yet to be flushed. */
	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &broken_pipe, &mask);
	print_to(has_copy ? copy : dup(STDERR_FILENO));
	sigtimedwait(&broken_pipe, NULL, &(struct timespec){});
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
}
