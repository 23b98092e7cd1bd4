/*
 * A cache of connections. Each one's mutex is set up once, however often the object is reused.
 */
#include <pthread.h>
#include <stdio.h>
#include <uma/uma.h>

struct connection {
	pthread_mutex_t lock;
	int peer;
};

static unsigned set_ups, tear_downs;

static int
connection_init(void *mem, int size, int flags)
{
	struct connection *connection = mem;

	(void)size, (void)flags;
	set_ups++;
	return pthread_mutex_init(&connection->lock, NULL);
}

static void
connection_fini(void *mem, int size)
{
	struct connection *connection = mem;

	(void)size;
	tear_downs++;
	pthread_mutex_destroy(&connection->lock);
}

static int
connection_ctor(void *mem, int size, void *arg, int flags)
{
	struct connection *connection = mem;

	(void)size, (void)flags;
	connection->peer = *(const int *)arg;
	return 0;
}

int
main(void)
{
	uma_zone_t zone = uma_zcreate("connections", sizeof(struct connection), connection_ctor,
	    NULL, connection_init, connection_fini, UMA_ALIGNOF(struct connection), 0);
	int served = 0;

	for (int peer = 0; peer < 100000; peer++) {
		struct connection *connection = uma_zalloc_arg(zone, &peer, M_WAITOK);

		if (connection == NULL)
			return 1;
		pthread_mutex_lock(&connection->lock);
		served += connection->peer == peer;
		pthread_mutex_unlock(&connection->lock);
		uma_zfree(zone, connection);
	}
	uma_zdestroy(zone);
	printf("%d connections, %u mutexes\n", served, set_ups);
	return served == 100000 && set_ups < 2000 && tear_downs == set_ups ? 0 : 1;
}
