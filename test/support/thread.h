/*
 * thread.h: starting threads, singly and in crowds.
 */
#ifndef SUPPORT_THREAD_H
#define SUPPORT_THREAD_H

#include <pthread.h>

#include "require.h"

static inline pthread_t
start_thread(void *(*body)(void *), void *arg)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, body, arg) == 0);
	return thread;
}

static inline void *
join_thread(pthread_t thread)
{
	void *result;

	REQUIRE(pthread_join(thread, &result) == 0);
	return result;
}

/* Threads that each run `work` once and then block, alive, until crowd_dismiss(). */
#define CROWD_MOST 32
struct crowd {
	void (*work)(void *arg);
	void *arg;
	unsigned count;
	pthread_barrier_t barrier;
	pthread_t threads[CROWD_MOST];
};

static inline void *
crowd_member(void *arg)
{
	struct crowd *crowd = arg;

	crowd->work(crowd->arg);
	pthread_barrier_wait(&crowd->barrier);
	pthread_barrier_wait(&crowd->barrier);
	return NULL;
}

/* Returns once every thread has done its work. */
static inline void
crowd_gather(struct crowd *crowd, unsigned count, void (*work)(void *), void *arg)
{
	REQUIRE(count <= CROWD_MOST);
	*crowd = (struct crowd){ .work = work, .arg = arg, .count = count };
	pthread_barrier_init(&crowd->barrier, NULL, count + 1);
	for (unsigned i = 0; i < count; i++)
		crowd->threads[i] = start_thread(crowd_member, crowd);
	pthread_barrier_wait(&crowd->barrier);
}

static inline void
crowd_dismiss(struct crowd *crowd)
{
	pthread_barrier_wait(&crowd->barrier);
	for (unsigned i = 0; i < crowd->count; i++)
		join_thread(crowd->threads[i]);
	pthread_barrier_destroy(&crowd->barrier);
}

#endif
