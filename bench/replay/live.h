/*
 * live.h: a trace's live blocks and items, by zone and address.
 */
#ifndef REPLAY_LIVE_H
#define REPLAY_LIVE_H

#include <stddef.h>
#include <stdint.h>

struct block {
	uint64_t address, size;
	uint32_t slot; /* Never 0. */
	uint32_t thread;
	uint32_t zone; /* 0 for malloc. */
};

/* Starts zeroed; free() its table. */
struct live {
	struct block *table;
	size_t count;
	unsigned int capacity_log2;
};

/* Replaces any block at the same address. */
void live_add(struct live *live, struct block block);
/* Removes the block at `address`. Its slot is 0 if there was none. */
struct block live_take(struct live *live, uint32_t zone, uint64_t address);

#endif
