/*
 * returns.c: loops whose speed depends on when memory goes back to the system.
 */
#include <malloc.h>

#include "replace.h"

#define REQUEST_ITEMS 100

static size_t
refill_round(struct member *member)
{
	const struct load *load = member->load;

	for (size_t i = 0; i < load->live; i++)
		member->slots[i] = touched(malloc(load->size), load->size, TOUCH_ALL);
	for (size_t i = 0; i < load->live; i++)
		free(member->slots[i]);
	return load->live;
}

/* Writes every byte of `live` buffers, and frees them. */
WORKLOAD(refill)
{
	team_repeat(load, NULL, refill_round);
}

static void
fill(struct member *member)
{
	fill_slots(member, NULL, source_get);
}

static size_t
trim_round(struct member *member)
{
	replace_slots(member, NULL, source_get, REQUEST_ITEMS);
	malloc_trim(0);
	return 1;
}

/* An operation replaces a few items of a live set, and calls malloc_trim. */
WORKLOAD(trim)
{
	team_repeat(load, fill, trim_round);
}
