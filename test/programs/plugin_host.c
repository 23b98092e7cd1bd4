/*
 * plugin_host LIBRARY: a program on glibc's malloc opens libuma late, and closes it while a thread
 * that used it is still to exit.
 */
#include "support/require.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#define SIZE 200

static void *
use_and_close(void *library)
{
	void *(*its_malloc)(size_t) = dlsym(library, "uma_malloc");
	void (*its_free)(void *) = dlsym(library, "uma_mfree");

	REQUIRE(its_malloc != NULL && its_free != NULL);
	its_free(memset(its_malloc(SIZE), 1, SIZE));
	REQUIRE(dlclose(library) == 0);
	return NULL;
}

int
main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	for (unsigned int round = 0; round < 3; round++) {
		void *library = dlopen(argv[1], RTLD_NOW);
		pthread_t thread;

		REQUIRE(library != NULL);
		REQUIRE(pthread_create(&thread, NULL, use_and_close, library) == 0);
		REQUIRE(pthread_join(thread, NULL) == 0);
	}
	return 0;
}
