/*
 * nothing.c: the do-nothing allocator. A row's time on it is the cost of the loop and the calls.
 */
#include "rows.h"

void *nothing_malloc(size_t size);
void nothing_free(void *item);

void *
nothing_malloc(size_t size)
{
	static char block[NOTHING_MAX_SIZE];

	(void)size;
	return block;
}

void
nothing_free(void *item)
{
	(void)item;
}
