/*
 * own_heap: a program with a malloc of its own, whose blocks jemalloc's calls must give too.
 */
#include "support/require.h"

[[gnu::weak]] void *mallocx(size_t size, int flags);
[[gnu::weak]] void dallocx(void *block, int flags);

[[gnu::used]] static const char message[] = "a place for the message of a library";
static alignas(16) char heap[1 << 20];
static size_t used;
static void *volatile last_freed;

void *
malloc(size_t size)
{
	char *block = heap + used;

	used += (size + 15) / 16 * 16;
	REQUIRE(used <= sizeof(heap));
	return block;
}

void
free(void *block)
{
	last_freed = block;
}

int
main(void)
{
	REQUIRE(mallocx != NULL && dallocx != NULL);
	char *block = mallocx(100, 0);

	dallocx(block, 0);
	REQUIRE((size_t)(block - heap) < sizeof(heap) && last_freed == block);
	return 0;
}
