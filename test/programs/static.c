/*
 * Linked with -static. A name missing from libuma_malloc.a would pull in glibc's malloc, and fail
 * the link with duplicate symbols.
 */
#include "support/require.h"

#include <uma/malloc.h>

#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/names.h"

#define SIZE 100

static void *
use_every_call(void *arg)
{
	void *aligned = NULL;
	char *text = NULL;

	REQUIRE(posix_memalign(&aligned, 64, SIZE) == 0 && asprintf(&text, "%*d", SIZE, 1) == SIZE);

	void *blocks[] = { aligned, text, malloc(SIZE), calloc(1, SIZE), realloc(NULL, SIZE),
		reallocarray(NULL, 1, SIZE), aligned_alloc(4, SIZE), memalign(64, SIZE),
		valloc(SIZE), pvalloc(SIZE) };

	for (size_t i = 0; i < sizeof(blocks) / sizeof(blocks[0]); i++) {
		REQUIRE(malloc_usable_size(blocks[i]) >= SIZE);
		REQUIRE(malloc_usable_size(blocks[i]) == uma_malloc_usable_size(blocks[i]));
		free(blocks[i]);
	}
	malloc_trim(0);
	return arg;
}

int
main(void)
{
	pthread_t thread;
	int status;

	REQUIRE(pthread_create(&thread, NULL, use_every_call, NULL) == 0);
	REQUIRE(!IS_EMULATED() || pthread_join(thread, NULL) == 0);

	pid_t pid = fork();

	use_every_call(NULL);
	if (pid == 0)
		return 0;
	REQUIRE(IS_EMULATED() || pthread_join(thread, NULL) == 0);
	REQUIRE(waitpid(pid, &status, 0) == pid && status == 0);
#ifdef __GLIBC__
	REQUIRE(mallopt(M_MMAP_MAX, 0) == 1 && mallinfo2().arena > 0);
	malloc_stats();
	REQUIRE(malloc_info(0, stdout) == 0);
#endif
	return 0;
}
