/*
 * connection.h: an object that is costly to set up, and the loop that uses it.
 *
 * A connection has a lock, a condition, a table of streams and two buffers of its own. Each use
 * leaves it as it was set up, so a zone need not do that again.
 */
#ifndef BENCH_CONNECTION_H
#define BENCH_CONNECTION_H

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "worker.h"

#define STREAM_CHAINS 32
#define BUFFER_BYTES 2048

struct connection {
	size_t id;
	char *input, *output;
	pthread_mutex_t lock;
	pthread_cond_t ready;
	TAILQ_HEAD(, stream) streams[STREAM_CHAINS];
};

static inline void
connection_set_up(struct connection *connection)
{
	pthread_mutex_init(&connection->lock, NULL);
	pthread_cond_init(&connection->ready, NULL);
	for (size_t i = 0; i < STREAM_CHAINS; i++)
		TAILQ_INIT(&connection->streams[i]);
	connection->input = written(malloc(BUFFER_BYTES), BUFFER_BYTES);
	connection->output = written(malloc(BUFFER_BYTES), BUFFER_BYTES);
}

static inline void
connection_tear_down(struct connection *connection)
{
	free(connection->output);
	free(connection->input);
	pthread_cond_destroy(&connection->ready);
	pthread_mutex_destroy(&connection->lock);
}

/* Opens `live` connections, writes each and its input buffer, and closes them. */
ALWAYS_INLINE size_t
connection_bursts(struct member *member, struct connection *(*get)(void), void (*put)(void *))
{
	size_t live = member->load->live, done = 0;
	void **slots = member->slots;

	for (; done < ROUND_ITEMS; done += live) {
		for (size_t i = 0; i < live; i++) {
			struct connection *connection = get();

			connection->id = i;
			written(connection->input, 1);
			slots[i] = connection;
		}
		for (size_t i = 0; i < live; i++)
			put(slots[i]);
	}
	return done;
}

#endif
