/*
 * peak.c: keeps the peak of what this process holds.
 */
#include "peak.h"

#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/param.h>

#include "common.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Guards the rest. */
static struct held last, peak;
static size_t peak_rss;

/* The most anonymous memory that was mapped at once since the last call. */
static size_t
take_high_water(void)
{
	size_t most = peak_rss_bytes();
	size_t others = status_bytes("/proc/self/status", "RssFile:") +
	    status_bytes("/proc/self/status", "RssShmem:");
	int fd = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, "5", 1) != 1)
		err(EXIT_FAILURE, "cannot reset VmHWM");
	close(fd);
	peak_rss = MAX(peak_rss, most);
	return most - MIN(most, others);
}

struct held
peak_mark(void)
{
	pthread_mutex_lock(&lock);
	size_t mapped = take_high_water();
	struct held now = held_by(getpid());
	/* What VmHWM cannot tell is taken from whichever end of the interval is kinder. */
	struct held between = { .unseen = MIN(last.unseen, now.unseen),
		.lazy = MAX(last.lazy, now.lazy),
		.frames = now.frames };

	between.bytes = mapped - MIN(mapped, between.lazy) + between.unseen;
	if (between.bytes > peak.bytes)
		peak = between;
	if (now.bytes > peak.bytes)
		peak = now;
	last = now;
	pthread_mutex_unlock(&lock);
	return now;
}

struct held
peak_held(void)
{
	pthread_mutex_lock(&lock);
	struct held copy = peak;

	pthread_mutex_unlock(&lock);
	return copy;
}

/* The probe's own figure covers only the time since the last mark. */
void
peak_report(struct held shown)
{
	printf("peak_rss %zu\npeak_held %zu\nlazy %zu\nframes %d\n", peak_rss, peak_held().bytes,
	    shown.lazy, shown.frames);
}
