/*
 * thread.h: starting threads, singly and in crowds.
 */
#ifndef SUPPORT_THREAD_H
#define SUPPORT_THREAD_H

#include <pthread.h>
#include <semaphore.h>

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
	sem_t worked, dismissed;
	pthread_t threads[CROWD_MOST];
};

static inline void
semaphore_take(sem_t *semaphore, unsigned count)
{
	while (count > 0)
		count -= sem_wait(semaphore) == 0;
}

static inline void *
crowd_member(void *arg)
{
	struct crowd *crowd = arg;

	crowd->work(crowd->arg);
	sem_post(&crowd->worked);
	semaphore_take(&crowd->dismissed, 1);
	return NULL;
}

static inline void
crowd_start(struct crowd *crowd, unsigned count, unsigned at_once, void (*work)(void *), void *arg)
{
	REQUIRE(count <= CROWD_MOST && count % at_once == 0);
	*crowd = (struct crowd){ .work = work, .arg = arg, .count = count };
	sem_init(&crowd->worked, 0, 0);
	sem_init(&crowd->dismissed, 0, 0);
	for (unsigned i = 0; i < count; i++) {
		crowd->threads[i] = start_thread(crowd_member, crowd);
		if ((i + 1) % at_once == 0)
			semaphore_take(&crowd->worked, at_once);
	}
}

/*
 * Returns once every thread has done its work. They take turns, so the scheduler has no say in
 * what their caches then hold.
 */
static inline void
crowd_gather(struct crowd *crowd, unsigned count, void (*work)(void *), void *arg)
{
	crowd_start(crowd, count, 1, work, arg);
}

/* The same, all at once. */
static inline void
crowd_race(struct crowd *crowd, unsigned count, void (*work)(void *), void *arg)
{
	crowd_start(crowd, count, count, work, arg);
}

static inline void
crowd_dismiss(struct crowd *crowd)
{
	for (unsigned i = 0; i < crowd->count; i++)
		sem_post(&crowd->dismissed);
	for (unsigned i = 0; i < crowd->count; i++)
		join_thread(crowd->threads[i]);
	sem_destroy(&crowd->worked);
	sem_destroy(&crowd->dismissed);
}

#endif
