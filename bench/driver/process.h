/*
 * process.h: runs a fresh process with a time limit, and collects what it reports.
 */
#ifndef BENCH_PROCESS_H
#define BENCH_PROCESS_H

#include <jansson.h>
#include <stdint.h>
#include <sys/types.h>

#include "cpus.h"

#define WORDS_MAX 64

/* A NULL-terminated list of strings. Starts zeroed. */
struct words {
	const char *items[WORDS_MAX + 1];
	size_t count;
};

struct process {
	/* Set by the caller. */
	struct words argv;        /* Starts with a path. */
	struct words environment; /* All of it: the caller's own would tune the allocators. */
	const char *directory;
	enum placement placement;
	bool drop_stdout; /* Otherwise it joins the report. */
	bool watch_rss;

	/* Results. */
	const char *error;     /* Why it failed, or NULL. */
	const char *report;    /* What it wrote to stdout and REPORT_FD. */
	json_t *rss_over_time; /* If watched: [seconds, MiB] pairs. */
	uint64_t elapsed_ns;

	/* While it runs. */
	pid_t pid;
	int pid_fd, report_fd, stderr_fd;
	uint64_t start_ns;
};

#define WORDS_ADD(words, ...) words_add(words, (const char *const[]){ __VA_ARGS__, NULL })
void words_add(struct words *words, const char *const *more);

void process_start(struct process *process);
/* Whether it has ended, after waiting that long at most. */
bool process_ended(const struct process *process, int timeout_ms);
/* Whether a running process has reported anything, which is then in `report`. */
bool process_has_reported(struct process *process);
bool process_overdue(const struct process *process);
/* Waits for it, or kills it at the time limit. Returns whether it succeeded. */
bool process_finish(struct process *process);
bool process_run(struct process *process);

/* The rest of the next line at `*cursor` or later that has `key` and a space, or NULL. */
const char *report_next(const char **cursor, const char *key);
const char *report_text(const struct process *process, const char *key);
/* The greatest number reported for `key`, or NAN. */
double report_number(const struct process *process, const char *key);

#endif
