/*
 * crowd.h: threads that do one job each and then block, keeping their caches.
 */
#ifndef SUPPORT_CROWD_H
#define SUPPORT_CROWD_H

#include <pthread.h>
#include <semaphore.h>

#include "test.h"

#define CROWD_MAX 64

struct crowd {
	void (*job)(void);
	sem_t done, dismissed;
	size_t count;
	pthread_t threads[CROWD_MAX];
};

static inline void *
crowd_member(void *arg)
{
	struct crowd *crowd = arg;

	crowd->job();
	sem_post(&crowd->done);
	while (sem_wait(&crowd->dismissed) != 0)
		continue;
	return NULL;
}

/* Returns once every job is done. */
static inline void
crowd_gather(struct crowd *crowd, size_t count, void (*job)(void))
{
	*crowd = (struct crowd){ .job = job, .count = count };
	REQUIRE(count <= CROWD_MAX);
	REQUIRE(sem_init(&crowd->done, 0, 0) == 0 && sem_init(&crowd->dismissed, 0, 0) == 0);
	for (size_t i = 0; i < count; i++)
		REQUIRE(pthread_create(&crowd->threads[i], NULL, crowd_member, crowd) == 0);
	for (size_t i = 0; i < count; i++)
		REQUIRE(sem_wait(&crowd->done) == 0);
}

static inline void
crowd_dismiss(struct crowd *crowd)
{
	for (size_t i = 0; i < crowd->count; i++)
		sem_post(&crowd->dismissed);
	for (size_t i = 0; i < crowd->count; i++)
		REQUIRE(pthread_join(crowd->threads[i], NULL) == 0);
}

#endif
