/*
 * one_heap LIBRARY...: blocks and zones must pass freely between malloc, the names that this
 * program was linked with, and the names in each LIBRARY, which it opens and closes.
 */
#include "support/require.h"

#include <uma/malloc.h>
#include <uma/uma.h>

#include <dlfcn.h>
#include <malloc.h>

#define SIZE 200

static void
share_with(void *library)
{
	typeof(uma_malloc) *its_malloc = dlsym(library, "uma_malloc");
	typeof(uma_mfree) *its_free = dlsym(library, "uma_mfree");
	typeof(uma_zcreate) *its_zcreate = dlsym(library, "uma_zcreate");
	typeof(uma_size) *its_size = dlsym(library, "uma_size");

	REQUIRE(its_malloc != NULL && its_free != NULL && its_zcreate != NULL && its_size != NULL);

	/* The newest free block comes back first, but only from the cache that it went to. */
	void *block = malloc(SIZE);
	uintptr_t address = (uintptr_t)block;

	its_free(block);
	block = its_malloc(SIZE);
	REQUIRE((uintptr_t)block == address && malloc_usable_size(block) >= SIZE);
	free(block);
	block = uma_malloc(SIZE);
	REQUIRE((uintptr_t)block == address);
	uma_mfree(block);

	uma_zone_t zone = its_zcreate("shared", SIZE, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
	void *item = uma_zalloc(zone, M_WAITOK);

	REQUIRE(uma_zone_get_cur(zone) == 1);
	uma_zfree(zone, item);
	uma_zdestroy(zone);

	unsigned long before = its_size();

	block = malloc(1 << 24);
	REQUIRE(its_size() >= before + (1 << 23));
	free(block);
}

int
main(int argc, char **argv)
{
	share_with(RTLD_DEFAULT);
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);

		REQUIRE(library != NULL);
		share_with(library);
		REQUIRE(dlclose(library) == 0);
	}
	return 0;
}
