/*
 * blocks.h: what a step does to one block.
 */
#ifndef BENCH_SHAPE_BLOCKS_H
#define BENCH_SHAPE_BLOCKS_H

#include "plan.h"

/* Starts zeroed. Below `extent`, a run of `tag` starts at every multiple of `stride`. */
struct block {
	unsigned char *bytes;
	uint32_t size, extent, stride;
	unsigned char tag;
	bool zero; /* From calloc, and not yet written. */
};

/* Ends the worker if a call fails or the block's contents are wrong. */
void block_apply(struct block *block, const struct step *step, size_t slot);

#endif
