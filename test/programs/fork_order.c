/*
 * fork_order: a fork handler that was registered before the heap started may wait for a thread that
 * is allocating.
 */
#include "support/require.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t asked, answered;

static void
wait_for_the_thread(void)
{
	sem_post(&asked);
	sem_wait(&answered);
}

static void
register_early(void)
{
	REQUIRE(pthread_atfork(wait_for_the_thread, NULL, NULL) == 0);
}

#ifdef __GLIBC__
#define EARLIEST_SECTION ".preinit_array"
#else /* musl ignores that one. */
#define EARLIEST_SECTION ".init_array.00000"
#endif
__attribute__((section(EARLIEST_SECTION), used)) static void (*const preinit)(
    void) = register_early;

static void *
allocate_when_asked(void *arg)
{
	sem_wait(&asked);
	free(malloc(1 << 24));
	sem_post(&answered);
	return arg;
}

int
main(void)
{
	pthread_t thread;
	int status;

	alarm(20);
	REQUIRE(sem_init(&asked, 0, 0) == 0 && sem_init(&answered, 0, 0) == 0);
	REQUIRE(pthread_create(&thread, NULL, allocate_when_asked, NULL) == 0);
	pid_t pid = fork();

	if (pid == 0)
		_exit(0);
	REQUIRE(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
	return pthread_join(thread, NULL);
}
