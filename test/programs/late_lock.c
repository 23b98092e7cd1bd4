/*
 * late_lock.c: stands behind libuma for a libc whose fork takes a lock after every handler, and
 * which allocates under that lock: in popen(), as glibc does from 2.41, and in __register_atfork().
 */
#include "late_lock.h"

#include "support/require.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

/* A static link puts these in the way with --wrap. */
#ifdef STATIC
#define popen __wrap__IO_popen
#define __register_atfork __wrap___register_atfork
#define NEXT_REGISTER __real___register_atfork
FILE *popen(const char *command, const char *mode);
#else
#define NEXT_REGISTER dlsym(RTLD_NEXT, "__register_atfork")
#endif

typedef void handler(void);
int __register_atfork(handler *prepare, handler *parent, handler *child, void *owner);
typeof(__register_atfork) __real___register_atfork;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
atomic_uint late_lock_entries;

static void
lock(void)
{
	pthread_mutex_lock(&mutex);
}

static void
unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

/* Slowly enough for a fork to come between. */
static void
allocate_under_the_lock(void)
{
	lock();
	late_lock_entries++;
	usleep(100000);
	free(malloc(1 << 24));
	unlock();
}

FILE *
popen(const char *command, const char *mode)
{
	(void)command, (void)mode;
	allocate_under_the_lock();
	return NULL;
}

int
__register_atfork(handler *prepare, handler *parent, handler *child, void *owner)
{
	typeof(__register_atfork) *next = NEXT_REGISTER;
	static bool is_first = true;

	if (is_first)
		REQUIRE(next(lock, unlock, unlock, NULL) == 0);
	is_first = false;
	if (prepare == NULL && parent == NULL && child == NULL)
		allocate_under_the_lock();
	return next(prepare, parent, child, owner);
}
