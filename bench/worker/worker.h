/*
 * worker.h: what a workload is written with.
 *
 * A worker's own tables come from mmap, so that the allocator under test sees only the workload.
 */
#ifndef BENCH_WORKER_H
#define BENCH_WORKER_H

#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "rows.h"

#define PAGE_BYTES 4096
#define CACHE_LINE 64
#define ROUND_ITEMS 4096 /* Enough work between two looks at the clock to hide them. */
#define SIZE_CHOICES 1024
#define ALWAYS_INLINE static inline __attribute__((always_inline, unused))

struct workload {
	const char *name;
	void (*run)(const struct load *load);
};

/* Starts the definition of a workload, and makes it known to whichever worker links it. */
#define WORKLOAD(name)                                                                       \
	static void name##_run(const struct load *load);                                     \
	static const struct workload name##_entry                                            \
	    __attribute__((used, section("workloads"), aligned(8))) = { #name, name##_run }; \
	static void name##_run(const struct load *load)

/* One thread of a team. */
struct member {
	const struct load *load;
	unsigned int index; /* Among the timed threads, or among the helpers. */
	uint64_t random;
	void **slots; /* Room for load->live items, all NULL at first. */
	void *state;  /* The workload's. */
	uint64_t operations, start_ns, end_ns;
} __attribute__((aligned(2 * CACHE_LINE)));

typedef void member_fn(struct member *member);
/* Does a share of the work, and returns how many operations that was. */
typedef size_t round_fn(struct member *member);

/*
 * Runs load->threads pinned copies of `body` and load->helpers of `helper`. A lone body runs on
 * the main thread. If the bodies timed their work, reports wall time over all their operations.
 */
void team_run(const struct load *load, member_fn *body, member_fn *helper);
/* team_run() with bodies that call `prepare`, unless it is NULL, and then time_rounds(). */
void team_repeat(const struct load *load, member_fn *prepare, round_fn *round);
/* Lets the caller, and the threads that it starts, run on any CPU of the team. */
void team_unpin(void);
/* Waits for the other bodies. */
void team_wait(void);
/* For helpers: whether every body has returned. */
bool team_finished(void);
/* Times one round, with no warming up. */
void time_once(struct member *member, round_fn *round);
/* Runs a round to warm up, then times load->rounds of them, or as many as fit the time. */
void time_rounds(struct member *member, round_fn *round);

extern double worker_scale;
extern uint32_t size_choices[SIZE_CHOICES]; /* Evenly spaced quantiles of the load's sizes. */

/* The factor for large live sets and blocks, which is 1 unless the scale is very small. */
double worker_shrink(void);
void report_value(double value);
void report_version(const char *version);
void *scratch(size_t count, size_t size);
/* Ends the worker with a message unless a function that returns an errno returned 0. */
void check(int error, const char *what);
__attribute__((noreturn, cold)) void fail(const char *what);
/* 0 to count - 1, in random order. */
uint32_t *shuffled(uint64_t *random, size_t count);

/* wyrand: cheap beside the calls that it steers. */
ALWAYS_INLINE uint64_t
random_next(uint64_t *state)
{
	*state += 0xa0761d6478bd642f;
	__uint128_t product = (__uint128_t)*state * (*state ^ 0xe7037ed1a0b428db);

	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* These two use different bits of one random number. */
ALWAYS_INLINE size_t
pick_below(uint64_t bits, size_t bound)
{
	return (bits >> 32) * bound >> 32;
}

ALWAYS_INLINE size_t
pick_size(uint64_t bits)
{
	return size_choices[bits % SIZE_CHOICES];
}

/* Makes the compiler compute a value that nothing uses. */
ALWAYS_INLINE void
keep(uintptr_t value)
{
	__asm__ volatile("" : : "r"(value) : "memory");
}

#define STAMP 0x5a

/* Writes a new item: its first byte, and one in each further page that it reaches. */
ALWAYS_INLINE void *
written(void *item, size_t size)
{
	volatile char *bytes = (volatile char *)item;

	if (item == NULL)
		fail("an allocation failed");
	bytes[0] = STAMP;
	if (__builtin_expect(size > PAGE_BYTES, 0)) {
		for (size_t offset = PAGE_BYTES; offset < size; offset += PAGE_BYTES)
			bytes[offset] = STAMP;
		bytes[size - 1] = STAMP;
	}
	return item;
}

/* A timed loop passes a constant `touch`, so that it does not test for it. */
ALWAYS_INLINE void *
touched(void *item, size_t size, enum touch touch)
{
	written(item, touch == TOUCH_PAGES ? size : 1);
	if (touch == TOUCH_ALL)
		memset(item, STAMP, size);
	for (size_t i = 1; touch == TOUCH_BYTE_LOOP && i < size; i++)
		((volatile char *)item)[i] = STAMP;
	return item;
}

ALWAYS_INLINE void
read_back(const void *item, size_t size)
{
	for (size_t offset = 0; offset < size; offset += PAGE_BYTES)
		if (((const volatile char *)item)[offset] != STAMP)
			fail("an item lost its contents");
}

#ifdef __cplusplus
}
#endif

#endif
