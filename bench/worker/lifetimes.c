/*
 * lifetimes.c: threads and processes that come and go.
 */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "replace.h"

#define TURNOVERS 4 /* A serving thread replaces each item about so many times. */
#define CHILD_ITEMS 100
#define CROWD_THREADS 10
#define ERRAND_ITEMS 4

static void *
serve(void *argument)
{
	struct member *member = argument;

	replace_slots(member, NULL, source_get, TURNOVERS * member->load->live);
	return NULL;
}

/* The new thread inherits this one's CPUs. */
static pthread_t
start_thread(void *(*start)(void *), void *argument)
{
	pthread_t thread;

	check(pthread_create(&thread, NULL, start, argument), "cannot start a thread");
	return thread;
}

static void
run_thread(void *(*start)(void *), struct member *member)
{
	pthread_join(start_thread(start, member), NULL);
}

static size_t
server_round(struct member *member)
{
	run_thread(serve, member);
	return TURNOVERS * member->load->live;
}

static void
fill(struct member *member)
{
	fill_slots(member, NULL, source_get);
}

/* Each of `threads` live sets passes from thread to thread; each frees what the last one left. */
WORKLOAD(server)
{
	team_repeat(load, fill, server_round);
}

static void *
visit(void *argument)
{
	struct member *member = argument;

	fill(member);
	for (size_t i = 0; i < member->load->live; i++)
		free(member->slots[i]);
	return NULL;
}

static size_t
spawn_round(struct member *member)
{
	run_thread(visit, member);
	return 1;
}

/* An operation is a thread, the only one beside the main thread, that allocates `live` items. */
WORKLOAD(spawn)
{
	team_repeat(load, NULL, spawn_round);
}

/* Returns the item that it leaves. */
static void *
run_errand(void *seed)
{
	void *items[ERRAND_ITEMS];
	struct member own = { .load = &(const struct load){ .live = ERRAND_ITEMS },
		.random = (uintptr_t)seed,
		.slots = items };

	fill(&own);
	for (size_t i = 1; i < ERRAND_ITEMS; i++)
		free(items[i]);
	return items[0];
}

static size_t
crowd_round(struct member *member)
{
	pthread_t threads[CROWD_THREADS];

	for (size_t i = 0; i < CROWD_THREADS; i++)
		threads[i] =
		    start_thread(run_errand, (void *)(uintptr_t)random_next(&member->random));
	for (size_t i = 0; i < CROWD_THREADS; i++) {
		void **slot =
		    &member->slots[pick_below(random_next(&member->random), member->load->live)];

		free(*slot);
		check(pthread_join(threads[i], slot), "cannot join a thread");
	}
	return CROWD_THREADS;
}

static void
crowd_prepare(struct member *)
{
	team_unpin();
}

/* An operation is a thread that leaves an item, of which the main thread keeps up to `live`. */
WORKLOAD(crowd)
{
	team_repeat(load, crowd_prepare, crowd_round);
}

static size_t
fork_round(struct member *member)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		replace_slots(member, NULL, source_get, CHILD_ITEMS);
		_exit(EXIT_SUCCESS);
	}
	if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
		fail("a forked child failed");
	replace_slots(member, NULL, source_get, CHILD_ITEMS);
	return 1;
}

/* An operation is a fork, after which child and parent each replace a few items. */
WORKLOAD(forks)
{
	team_repeat(load, fill, fork_round);
}
