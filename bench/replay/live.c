/*
 * live.c: an open hash table. libc's cannot delete, and its trees are too slow for millions.
 */
#include "live.h"

#include <stdlib.h>

#include "driver/text.h"

#define FIRST_CAPACITY_LOG2 10u

static size_t
capacity(const struct live *live)
{
	return live->table != NULL ? (size_t)1 << live->capacity_log2 : 0;
}

static size_t
home_of(const struct live *live, uint32_t zone, uint64_t address)
{
	return (address ^ (uint64_t)zone << 40) * UINT64_C(0x9e3779b97f4a7c15) >>
	    (64 - live->capacity_log2);
}

/* Where the address is, or would go. */
static struct block *
place_of(const struct live *live, uint32_t zone, uint64_t address)
{
	size_t index = home_of(live, zone, address);

	while (live->table[index].slot != 0 &&
	    (live->table[index].address != address || live->table[index].zone != zone))
		index = (index + 1) & (capacity(live) - 1);
	return &live->table[index];
}

static void
grow(struct live *live)
{
	const struct live old = *live;

	live->capacity_log2 = old.table != NULL ? old.capacity_log2 + 1 : FIRST_CAPACITY_LOG2;
	live->table = must(calloc((size_t)1 << live->capacity_log2, sizeof(struct block)));
	for (size_t i = 0; i < capacity(&old); i++)
		if (old.table[i].slot != 0)
			*place_of(live, old.table[i].zone, old.table[i].address) = old.table[i];
	free(old.table);
}

void
live_add(struct live *live, struct block block)
{
	if (live->table == NULL || live->count >= capacity(live) / 2)
		grow(live);
	struct block *place = place_of(live, block.zone, block.address);

	live->count += place->slot == 0;
	*place = block;
}

struct block
live_take(struct live *live, uint32_t zone, uint64_t address)
{
	struct block *hole = live->table != NULL ? place_of(live, zone, address) : NULL;

	if (hole == NULL || hole->slot == 0)
		return (struct block){};
	const struct block taken = *hole;
	const size_t mask = capacity(live) - 1;

	/* Later members of the run move back, unless that would put them before their homes. */
	for (size_t i = (size_t)(hole - live->table); live->table[i = (i + 1) & mask].slot != 0;) {
		if (((i - home_of(live, live->table[i].zone, live->table[i].address)) & mask) >=
		    ((i - (size_t)(hole - live->table)) & mask)) {
			*hole = live->table[i];
			hole = &live->table[i];
		}
	}
	hole->slot = 0;
	live->count--;
	return taken;
}
