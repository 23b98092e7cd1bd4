#include "deep_plugin.h"

#include "support/require.h"

#include <malloc.h>

const char *
deep_owner(void)
{
	return "plug-in";
}

const char *
deep_trade(void *blocks[DEEP_BLOCKS])
{
	const char *(*volatile owner)(void) = deep_owner;

	blocks[0] = realloc(blocks[0], 100 * DEEP_SIZE);
	for (size_t i = 1; i < DEEP_BLOCKS; i++) {
		REQUIRE(malloc_usable_size(blocks[i]) >= DEEP_SIZE);
		free(blocks[i]);
	}
	blocks[1] = deep_early_block;
	blocks[2] = malloc(DEEP_SIZE);
	blocks[3] = calloc(1, DEEP_SIZE);
	blocks[4] = reallocarray(NULL, 1, DEEP_SIZE);
	blocks[5] = aligned_alloc(64, DEEP_SIZE);
	blocks[6] = memalign(64, DEEP_SIZE);
	blocks[7] = valloc(DEEP_SIZE);
	blocks[8] = pvalloc(DEEP_SIZE);
	REQUIRE(posix_memalign(&blocks[9], 64, DEEP_SIZE) == 0);
	return owner();
}
