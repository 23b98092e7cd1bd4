/*
 * rows.h: the catalogue of rows, which the driver and every worker share.
 */
#ifndef BENCH_ROWS_H
#define BENCH_ROWS_H

#include <stddef.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define SCALE_MAX 1000
#define SHAPE_REST_MS 10000

enum order {
	ORDER_FIFO,
	ORDER_LIFO,
	ORDER_HALVES, /* The first half in order, then the second in reverse. */
	ORDER_RANDOM
};

/* What is written of a new item. */
enum touch {
	TOUCH_PAGES, /* A byte in each. */
	TOUCH_FIRST_BYTE,
	TOUCH_ALL,
	TOUCH_BYTE_LOOP /* All of it, with a store for each byte. */
};

/* A workload's parameters. Each workload says which it reads. */
struct load {
	size_t size;
	size_t max_size; /* If set, sizes run from `size` to here, each octave equally likely. */
	size_t align;
	size_t live;  /* Items that a thread holds. */
	size_t bytes; /* Or the bytes. */
	enum order order;
	enum touch touch;
	unsigned int threads;  /* The timed threads; 0 means 1. */
	unsigned int helpers;  /* Threads that serve them: consumers or readers. */
	unsigned int rounds;   /* For each thread; 0 is as many as fit a fixed time. */
	unsigned int sleep_ms; /* Before memory is counted. */
	unsigned int seed;     /* Of a shape. */
	int zone_limit;
	bool spread;  /* A zone staggers its items over cache lines, as rte_mempool always does. */
	bool uniform; /* Each size is equally likely, instead of each octave. */
	bool no_huge_pages;
	bool longest; /* The value is the longest call, and not the p99.9. */
};

enum method {
	METHOD_WORKER,       /* A worker reports the value. */
	METHOD_WATCHED,      /* The same, once, while its resident set is sampled. */
	METHOD_SHAPE,        /* What a generated shape holds at its peak, or after `sleep_ms`. */
	METHOD_STALL,        /* A worker reports both the p99.9 and the longest of its calls. */
	METHOD_INSTRUCTIONS, /* A worker under callgrind. */
	METHOD_PROGRAM,      /* The wall time of `command`. */
	METHOD_REDIS,
	METHOD_POSTGRES,
	METHOD_STARTUP
};

/* A contender that only some rows have. */
struct rival {
	const char *name;
	const char *worker;      /* Instead of the row's. */
	const char *row;         /* Instead of the row itself. */
	const char *library;     /* A helper library to preload. */
	const char *malloc_file; /* That its worker is linked with, if not libc. */
	bool is_peer;            /* May be the best peer; otherwise it gets a ratio of its own. */
	bool is_libuma;          /* libuma itself, without the row's `conf`. */
};

struct family {
	const char *name;
	const char *group;
	const char *unit; /* Less is better in all of them. */
	const char *summary;
	enum method method;
};

struct row {
	const char *name; /* "family/case". */
	const char *workload;
	struct load load;
	const char *worker;         /* NULL is "worker". */
	const char *uma_worker;     /* A build linked with libuma, for libuma's turns. */
	const char *conf;           /* Added to libuma's settings. */
	const char *const *command; /* Runs among the scripts, with the scale in its environment. */
	const struct rival *rivals; /* Ends with a nameless one. */
	const char *floor;          /* The worker that --floor adds, or NULL. */
	bool rivals_only;           /* The malloc peers sit it out. */
};

extern const struct row rows[];
extern const size_t row_count;

const struct row *row_find(const char *name);
const struct family *row_family(const struct row *row);
/* Whether `name` is the row's own, its family's, its group's or "all". */
bool row_matches(const struct row *row, const char *name);

#endif
