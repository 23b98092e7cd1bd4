/*
 * sampler.h: chooses the allocations that are profiled, and those that debug_sample checks.
 *
 * Each allocation is a trial of its own, with odds that depend only on the past. So a sample that
 * had odds of one in N stands for N allocations, however the program interleaves them.
 */
#pragma once

#include "cache/stack.h"
#include "malloc/block.h"

#define COUNTDOWN_END (UINT64_C(1) << 63)
/* Behind the classes' caches, so that it comes and goes with them. */
#define SAMPLER_SLOT (CLASS_FIRST_SLOT + CLASS_COUNT)

/* Of one size on one CPU. A size that is allocated too fast leaves the others their rate. */
struct pace {
	uint32_t odds; /* Of the trials in its countdown; 0 if it has none. */
	uint32_t since_ms;
	uint8_t halvings;
	uint8_t overdrafts; /* Its samples beyond profile_pace. */
	uint8_t slow_calls;
};

/* One CPU's. Only its thread uses it. */
struct sampler {
	unsigned epoch;
	uint64_t paid_until_us;           /* When its samples so far will be within profile_pace. */
	struct pace classes[CLASS_COUNT]; /* Their countdowns are in their caches. */
	struct doubling {
		struct pace pace;
		uint32_t failures; /* Before the next success. */
	} doublings[64];           /* For large blocks, and zones' items. */
};

struct draw {
	uint32_t profile_odds; /* 0 if it is not to be profiled. */
	bool is_checked;
	uint8_t index;        /* Of its class, or CLASS_COUNT. */
	uint64_t count_after; /* What that countdown will read, if it is to go on; or 0. */
};

/* Counts changes of the odds. A CPU whose own number differs has yet to follow. */
extern HIDDEN _Atomic unsigned sampler_epoch;

/* Needs setup_lock. Odds of 0 are never. If it returns true, call the next once it is released. */
bool sampler_configure(size_t check_odds, bool profiles);
/* Sends each thread's next malloc or free down the slow path. */
void sampler_alert_cpus(void);

/* The halves of the functions below. */
void sampler_keep_up_slow(void);
struct draw sampler_draw_block_slow(size_t size);
struct draw sampler_draw_item_slow(size_t size);
void sampler_settle_slow(unsigned index);

static inline struct sampler *
sampler_current(void)
{
	return (struct sampler *)(void *)fixed_caches(SAMPLER_SLOT * SLOT_BYTES);
}

static inline uint64_t
sampler_countdown(unsigned index)
{
	return ((const struct uma_cache *)(void *)fixed_caches(class_offset(index)))->allocs;
}

static inline bool
sampler_is_behind(const struct sampler *sampler)
{
	return unlikely(sampler->epoch != peek(&sampler_epoch));
}

/* Every slow path that may open a cache calls this, or draws. */
static inline void
sampler_keep_up(void)
{
	if (sampler_is_behind(sampler_current()))
		sampler_keep_up_slow();
}

/* Whether to see if its rate may rise again, which takes the clock. */
static inline bool
pace_is_due(struct pace *pace)
{
	return pace->halvings != 0 && ++pace->slow_calls % CALLS_PER_RECOVERY == 0;
}

/* For a zone's item, or a block that has no class. */
static inline struct draw
sampler_draw_item(size_t size)
{
	struct sampler *sampler = sampler_current();
	struct doubling *doubling = &sampler->doublings[floor_log2(size)];

	if (sampler_is_behind(sampler) || unlikely(doubling->failures == 0) ||
	    unlikely(pace_is_due(&doubling->pace)))
		return sampler_draw_item_slow(size);
	doubling->failures--;
	return (struct draw){ .index = CLASS_COUNT };
}

/* Before a block is allocated. Only once some sampling has been configured. */
static inline struct draw
sampler_draw_block(const struct block_request *request)
{
	const size_t size = max_size(request->size, 1);
	const size_t padded = max_size(size, round_up(size, request->align));

	if (padded > conf.zone_max)
		return sampler_draw_item(padded);
	struct sampler *sampler = sampler_current();
	const uint8_t index = (uint8_t)class_of(padded);
	const uint64_t count_after = sampler_countdown(index) + 1;

	if (sampler_is_behind(sampler) || unlikely(count_after >= COUNTDOWN_END) ||
	    unlikely(pace_is_due(&sampler->classes[index])))
		return sampler_draw_block_slow(padded);
	return (struct draw){ .index = index, .count_after = count_after };
}

/* After it. A block that came from no cache has not used its trial up, and none may inherit it. */
static inline void
sampler_settle(const struct draw *draw)
{
	if (draw->index != CLASS_COUNT &&
	    unlikely(sampler_countdown(draw->index) != draw->count_after))
		sampler_settle_slow(draw->index);
}
