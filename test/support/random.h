/*
 * random.h: repeatable random numbers. Give each thread its own generator.
 */
#ifndef SUPPORT_RANDOM_H
#define SUPPORT_RANDOM_H

#include <stddef.h>
#include <stdint.h>

struct random {
	uint64_t state;
};

/* Seeds from UMA_TEST_SEED, or a fixed default, and prints the seed. */
struct random random_start(void);
/* A new generator seeded from `parent`. */
struct random random_split(struct random *parent);
uint64_t random_next(struct random *random);
/* From 0 to `bound` - 1. */
size_t random_below(struct random *random, size_t bound);

#endif
