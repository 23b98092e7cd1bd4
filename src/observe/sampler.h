/*
 * sampler.h: chooses the allocations that are profiled, and those that debug_sample checks.
 *
 * Each allocation is a trial of its own, with odds that depend only on the past. So a sample that
 * had odds of one in N stands for N allocations, however the program interleaves them.
 */
#ifndef UMA_OBSERVE_SAMPLER_H
#define UMA_OBSERVE_SAMPLER_H

#include "malloc/block.h"

struct draw {
	uint32_t profile_odds; /* 0 if it is not to be profiled. */
	bool is_checked;
	uint8_t index;        /* Of its class, or CLASS_COUNT if it has no countdown. */
	uint64_t count_after; /* What that countdown will read, if it is to go on; or 0. */
};

/* Needs setup_lock. Odds of 0 are never. If it returns true, call the next once it is released. */
bool sampler_configure(size_t check_odds, bool profiles);
/* Sends each thread's next malloc or free down the slow path. */
void sampler_alert_cpus(void);
/* Every slow path that may open a cache calls this, or draws. */
void sampler_keep_up(void);

/* Before the block is allocated, and then after. */
struct draw sampler_draw_block(const struct block_request *request);
void sampler_settle(const struct draw *draw);
/* For what has no countdown. Returns the odds, or 0 if it is not to be profiled. */
uint32_t sampler_draw_item(size_t size);

#endif
