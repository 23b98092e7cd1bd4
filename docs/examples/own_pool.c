/*
 * A cache zone in front of the program's own pool, whose lock is then taken once per bucket.
 */
#include <pthread.h>
#include <stdio.h>
#include <uma/uma.h>

#define FRAMES 1024
#define FRAME_BYTES 256

struct pool {
	pthread_mutex_t lock;
	unsigned visits;
	int free_count;
	void *free_frames[FRAMES];
};

static int
pool_import(void *arg, void **store, int count, int domain, int flags)
{
	struct pool *pool = arg;
	int given = 0;

	(void)domain, (void)flags;
	pthread_mutex_lock(&pool->lock);
	pool->visits++;
	while (given < count && pool->free_count > 0)
		store[given++] = pool->free_frames[--pool->free_count];
	pthread_mutex_unlock(&pool->lock);
	return given;
}

static void
pool_release(void *arg, void **store, int count)
{
	struct pool *pool = arg;

	pthread_mutex_lock(&pool->lock);
	pool->visits++;
	while (count > 0)
		pool->free_frames[pool->free_count++] = store[--count];
	pthread_mutex_unlock(&pool->lock);
}

int
main(void)
{
	static char frames[FRAMES][FRAME_BYTES];
	static struct pool pool = { .lock = PTHREAD_MUTEX_INITIALIZER };
	uma_zone_t zone = uma_zcache_create(
	    "frames", FRAME_BYTES, NULL, NULL, NULL, NULL, pool_import, pool_release, &pool, 0);

	for (; pool.free_count < FRAMES; pool.free_count++)
		pool.free_frames[pool.free_count] = frames[pool.free_count];
	/* With this, M_WAITOK recalls cached frames or waits, instead of finding the pool empty. */
	uma_zone_set_max(zone, FRAMES);
	for (int i = 0; i < 100000; i++)
		uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
	uma_zdestroy(zone);
	printf("100000 frames, %u visits to the pool\n", pool.visits);
	return pool.free_count == FRAMES && pool.visits > 0 && pool.visits < 10 ? 0 : 1;
}
