/*
 * player.c: plays a plan on whatever malloc it has. Reading the plan is not timed, and its own
 * tables come from mmap.
 *
 * Every allocator must do the same work, so zones get no limits and no allocation fails.
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <uma/uma.h>

#include "common.h"
#include "steps.h"
#include "zones.h"

#define SPINS 100
#define STACK_BYTES (256 << 10)

/* The trace's first thread is played by the main one, and needs none of these. */
struct actor {
	pthread_t thread;
	sem_t cue;
	const struct turn *turn; /* NULL until it is started. */
	const struct step *steps;
};

static char *_Atomic *slots;
static const struct plan_zone *zones;
static sem_t finished;

/* Waits for the thread that allocates it, whose step came earlier in the trace. */
static inline char *
take(uint32_t slot)
{
	char *block;

	for (unsigned int spins = 0;
	    (block = atomic_load_explicit(&slots[slot], memory_order_acquire)) == NULL; spins++)
		if (spins > SPINS)
			sched_yield();
	atomic_store_explicit(&slots[slot], NULL, memory_order_relaxed);
	return block;
}

/* Writes to each page from the offset `at`, and publishes the block. */
static inline void
fill(const struct step *step, char *block, size_t at, uint64_t size)
{
	if (block == NULL)
		errx(EXIT_FAILURE, "no memory for %" PRIu64 " bytes", size);
	for (; at < size; at += TOUCH_BYTES)
		((volatile char *)block)[at] = 1;
	atomic_store_explicit(&slots[step->to], block, memory_order_release);
}

static inline void
play_on_zone(const struct step *step)
{
	if (step->kind == TRACE_ZFREE)
		zones_free(step->zone, take(step->from));
	else if (step->to != 0)
		fill(step, zones_alloc(step->zone, M_WAITOK | ((int)step->argument & M_ZERO)), 0,
		    zones[step->zone].size);
	else if (step->kind != TRACE_ZALLOC && !sets_limit(step->call))
		zones_call(step);
}

static void
play(const struct step *step, size_t count)
{
	for (const struct step *end = step + count; step < end; step++) {
		if (step->kind == TRACE_FREE)
			free(take(step->from));
		else if (step->kind >= TRACE_ZALLOC)
			play_on_zone(step);
		else
			fill(step, STEP_ALLOCATE(, step, step->from != 0 ? take(step->from) : NULL),
			    (size_t)step->kept_pages * TOUCH_BYTES, step->size);
	}
}

static void *
act(void *arg)
{
	struct actor *actor = arg;

	for (bool is_last = false; !is_last; sem_post(&finished)) {
		TEMP_FAILURE_RETRY(sem_wait(&actor->cue));
		play(actor->steps, actor->turn->steps);
		is_last = actor->turn->is_last;
	}
	return NULL;
}

static void
start(struct actor *actor)
{
	pthread_attr_t attributes;

	sem_init(&actor->cue, 0, 0);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	check(pthread_create(&actor->thread, &attributes, act, actor), "cannot start a thread");
	pthread_attr_destroy(&attributes);
}

static void
play_round(const struct round *round, const struct step *steps, struct actor *actors)
{
	const struct turn *const end = round->turns + round->turn_count;

	actors[0].turn = NULL;
	for (const struct turn *turn = round->turns; turn < end; steps += turn++->steps) {
		struct actor *actor = &actors[turn->thread];

		if (turn->thread != 0 && actor->turn == NULL)
			start(actor);
		actor->turn = turn;
		actor->steps = steps;
		if (turn->thread != 0)
			sem_post(&actor->cue);
	}
	if (actors[0].turn != NULL)
		play(actors[0].steps, actors[0].turn->steps);
	for (const struct turn *turn = round->turns; turn < end; turn++)
		if (turn->thread != 0)
			TEMP_FAILURE_RETRY(sem_wait(&finished));
	for (const struct turn *turn = round->turns; turn < end; turn++)
		if (turn->thread != 0 && turn->is_last)
			pthread_join(actors[turn->thread].thread, NULL);
}

int
main(void)
{
	static struct step steps[ROUND_MAX_STEPS];
	struct plan_header header;
	struct round round;
	uint64_t total_ns = 0;

	zones = plan_open(&header);
	zones_open(zones, header.zones);
	struct actor *actors = scratch(header.threads + (size_t)1, sizeof(*actors));

	slots = scratch(header.slots, sizeof(*slots));
	/* So that its faults are not timed. */
	explicit_bzero((void *)slots, header.slots * sizeof(*slots));
	sem_init(&finished, 0, 0);
	for (uint64_t i = 0; i < header.rounds; i++) {
		plan_next_round(&round, steps);
		uint64_t start_ns = now_ns();

		play_round(&round, steps, actors);
		total_ns += now_ns() - start_ns;
	}
	report_value((double)total_ns / NS_PER_MS);
	return EXIT_SUCCESS;
}
