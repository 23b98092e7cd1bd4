/*
 * at_exit.c: the report as a program exits. Many programs have closed stderr by then, so a copy of
 * it is kept. A forked child drops the copy and reports nothing: it may become a daemon.
 */
#include "stats/at_exit.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/conf.h"
#include "stats/collect.h"
#include "stats/print.h"
#include "stats/text.h"

#define LEAST_DESCRIPTOR 100 /* Above those that scripts choose. */

static _Atomic bool wanted;
static int copy;
static struct stat original;

/* The program may have closed it, and the number may since have been reused. */
static bool
copy_is_intact(void)
{
	struct stat now;

	return fstat(copy, &now) == 0 && now.st_dev == original.st_dev &&
	    now.st_ino == original.st_ino;
}

static void
cancel(void)
{
	if (atomic_exchange(&wanted, false) && copy_is_intact())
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

void
stats_at_exit_finish(void)
{
	if (!atomic_exchange(&wanted, false))
		return;
	struct uma_snapshot *snapshot = snapshot_take(&own_view);
	FILE *stream = fdopen(copy_is_intact() ? copy : dup(STDERR_FILENO), "w");

	if (snapshot != NULL && stream != NULL) {
		(void)fprintf(stream, "uma: statistics of %s (process %d) at exit\n",
		    text_for_terminal(program_invocation_short_name).chars, getpid());
		print_snapshot(snapshot, stream,
		    UMA_PRINT_ZONES | UMA_PRINT_SUMMARY |
			(snapshot->type_count != 0 ? UMA_PRINT_TYPES : 0u));
	}
	if (stream != NULL)
		(void)fclose(stream);
	snapshot_free(snapshot);
}
