/*
 * plan.h: a heap shape, as the steps that a seed stands for.
 */
#ifndef BENCH_SHAPE_PLAN_H
#define BENCH_SHAPE_PLAN_H

#include "worker/worker.h"

#define STEPS_MAX 96
#define THREADS_MAX 64

enum action {
	ACTION_FILL,    /* Allocates into the empty slots. */
	ACTION_CHURN,   /* Frees blocks, and replaces each at once. */
	ACTION_TOUCH,   /* Uses blocks anew. */
	ACTION_GROW,    /* By realloc, in `rounds` calls that each add half. */
	ACTION_SHRINK,  /* By realloc, to the size over `divisor`. */
	ACTION_DISCARD, /* MADV_DONTNEED. */
	ACTION_FREE
};

enum call {
	CALL_MALLOC,
	CALL_CALLOC,
	CALL_ALIGNED
};

/* How a block is used: within its first 1/`part`, at every `stride` bytes. */
struct use {
	uint32_t part;   /* 0 leaves it untouched. */
	uint32_t stride; /* PAGE_BYTES means every byte. */
	bool only_read;  /* If it is known to be zero; otherwise it is left alone. */
};

struct habit {
	size_t least, most; /* Sizes, each octave being equally likely. */
	enum call call;
	struct use use;
	bool huge; /* MADV_HUGEPAGE, before the first use. */
};

struct step {
	enum action action;
	struct habit habit;
	size_t first, count; /* Slots. */
	uint64_t salt;
	unsigned int
	    one_in; /* The share of blocks that it picks, or that a free spares; 0 is none. */
	unsigned int rounds, divisor;
	enum order order;
	unsigned int crew, first_thread; /* The threads that divide the slots among them. */
};

struct plan {
	unsigned int threads;
	bool threads_exit; /* Before the rest; otherwise they block. */
	size_t slots, count;
	struct step steps[STEPS_MAX];
};

/* `shrink` is 1 for the shape's full size. */
void plan_make(struct plan *plan, unsigned int seed, double shrink);
/* The size that a step gives to the block in a slot. */
size_t plan_size(const struct step *step, size_t slot);
bool plan_picks(const struct step *step, size_t slot);
/* Prints a step in words, with no newline. */
void plan_print_step(const struct plan *plan, const struct step *step);

#endif
