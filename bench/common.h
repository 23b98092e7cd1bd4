/*
 * common.h: the clock, memory and the report, for the driver and what it starts.
 */
#ifndef BENCH_COMMON_H
#define BENCH_COMMON_H

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REPORT_FD 3 /* Lines of "key value" for the driver. */
#define CPUS_VARIABLE "UMA_BENCH_CPUS"
#define NS_PER_US 1000
#define NS_PER_MS 1000000
#define NS_PER_S 1000000000

static inline uint64_t
clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t
now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline void
sleep_for_ms(unsigned int ms)
{
	struct timespec left = { ms / 1000, ms % 1000 * NS_PER_MS };

	while (nanosleep(&left, &left) != 0)
		continue;
}

static inline size_t
installed_bytes(void)
{
	return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

/* A field such as "VmRSS:" in text from /proc, which gives it in KiB, or 0. */
static inline size_t
field_bytes(const char *text, const char *field)
{
	const char *line = strstr(text, field);

	return line == NULL ? 0 : strtoul(line + strlen(field), NULL, 10) * 1024;
}

/* The same from a /proc/PID/status file. Leaves the heap alone. */
static inline size_t
status_bytes(const char *path, const char *field)
{
	char text[4096];
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return 0;
	ssize_t length = read(fd, text, sizeof(text) - 1);

	close(fd);
	text[length > 0 ? length : 0] = '\0';
	return field_bytes(text, field);
}

/* getrusage() would not do: its peak survives exec, so it may be the parent's. */
static inline size_t
peak_rss_bytes(void)
{
	return status_bytes("/proc/self/status", "VmHWM:");
}

#endif
