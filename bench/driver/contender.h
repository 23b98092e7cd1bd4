/*
 * contender.h: the allocators in a comparison, and how a process gets one of them.
 */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include "options.h"
#include "process.h"

#define CONTENDERS_MAX (2 * LIST_MAX + 8)

enum role {
	ROLE_LIBUMA,   /* Ratios are given for these. */
	ROLE_PEER,     /* The best of these sets a row's ratio. */
	ROLE_REFERENCE /* Shown, but never the best peer. */
};

struct contender {
	const char *name;
	enum role role;
	const char *version;
	const char *preload;     /* Libraries, with colons, or NULL. */
	const char *malloc_file; /* Where malloc must be: a path, or a bare file name. */
	const char *conf;        /* UMA_CONF, or NULL. */
	const char *variable;    /* One more for its environment, as NAME=VALUE; or NULL. */
};

struct contenders {
	struct contender items[CONTENDERS_MAX];
	size_t count;
};

/* libuma, its variants and the peers, as the options ask. Exits if one of them cannot be used. */
void contenders_choose(struct contenders *contenders);
/* Only libuma, and then its variants. */
void contenders_choose_libuma(struct contenders *contenders);
/* The same contender with more settings, which may be NULL. */
struct contender contender_with_conf(struct contender contender, const char *conf);
json_t *contender_describe(const struct contender *contender);

/* Gives a process the contender's allocator, with no check. */
void contender_apply_unchecked(const struct contender *contender, struct process *process);
/* The same with the probe, which reports "peak_rss" and what contender_check() needs. */
void contender_apply(const struct contender *contender, struct process *process);
/* Whether a finished process succeeded on the contender's malloc. If not, its error says why. */
bool contender_check(const struct contender *contender, struct process *process);
/* Applies, runs and checks. */
bool contender_run(const struct contender *contender, struct process *process);

#endif
