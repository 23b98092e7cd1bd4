/*
 * memory.c: how short of memory the process is, and what it gives back.
 */
#include "policy/policy.h"

enum uma_pressure
policy_level_for_room(size_t room_bytes, size_t limit_bytes)
{
	enum uma_pressure level = UMA_PRESSURE_NONE;

	while (level < UMA_PRESSURE_CRITICAL && room_bytes < limit_bytes / LOW_ROOM_SHARE >> level)
		level++;
	return level;
}

enum uma_pressure
policy_level_for_stalls(uint64_t stalled_us, uint64_t elapsed_ms)
{
	static const unsigned percents[] = STALLED_PERCENTS;
	enum uma_pressure level = UMA_PRESSURE_NONE;

	while (level < UMA_PRESSURE_CRITICAL && stalled_us > percents[level] * elapsed_ms * 10)
		level++;
	return level;
}

unsigned
policy_pressure_steps(const struct policy *policy, enum uma_pressure level)
{
	const bool low = level >= UMA_PRESSURE_LOW, high = level >= UMA_PRESSURE_HIGH;
	const bool purges = policy->pressure_purge_soon ? high : level >= UMA_PRESSURE_CRITICAL;
	const bool halves = policy->pressure_halve ? high : purges && policy->pressure_purge_cpus;

	/* Halving early takes the place of the small step. */
	return (halves && policy->pressure_shrink ? STEP_HALVE : 0u) |
	    (low && policy->pressure_shrink && !(halves && policy->pressure_halve) ? STEP_SHRINK
										   : 0u) |
	    (low && policy->pressure_trim ? STEP_TRIM : 0u) |
	    (high && policy->pressure_drain ? STEP_DRAIN : 0u) |
	    (purges && policy->pressure_purge_cpus ? STEP_PURGE_CPUS : 0u);
}

bool
policy_trim_is_due(const struct heap_policy *heap, uint64_t owed_us)
{
	return !heap->thin_trims || owed_us <= BURST_TRIMS * TRIM_INTERVAL_US;
}

bool
policy_steals(size_t bytes, size_t caches, size_t heap_bytes)
{
	return bytes > LEAST_STRANDED_BYTES && bytes > heap_bytes / STRANDED_HEAP_SHARE &&
	    bytes > caches * WORTHWHILE_CACHE_BYTES;
}

size_t
policy_grown_size(const struct heap_policy *heap, size_t old, size_t size, size_t room_bytes)
{
	const bool creeps = size > old && size <= old + old / REALLOC_SLACK_SHARE;

	return heap->realloc_slack && creeps && size < room_bytes / REALLOC_ROOM_SHARE
	    ? size + size / REALLOC_SLACK_SHARE
	    : size;
}

/* A small sample is taken early, so that bets can go on while it ripens. */
enum bet
policy_bet(size_t bytes, size_t credit_bytes, size_t stake_bytes, bool has_sample)
{
	if (bytes > credit_bytes ||
	    (!has_sample && bytes < RIPE_BYTES && stake_bytes >= credit_bytes / 2))
		return BET_REFUSED;
	return !has_sample && bytes > LEAST_WINDOWED_BYTES ? BET_NEEDS_SAMPLE : BET_PLACED;
}

size_t
policy_overflow(size_t keep_free, size_t held, size_t room)
{
	return held + policy_least_allowance(keep_free) > room
	    ? excess(held + keep_free / KEEP_SLACK_SHARE, room)
	    : 0;
}

/* The last few items to be freed may be all that pins many slabs, but not while much is live. */
size_t
policy_lone_headroom(size_t headroom, size_t firm, size_t pinned, size_t used)
{
	return min_size(min_size(headroom, firm),
	    max_size(excess(firm, pinned), excess(used, pinned) / UNSEEN_LIVE_SHARE));
}

/* Blocks of mixed sizes leave gaps. Only a lazy surplus may cover those too. */
size_t
policy_most_surplus(size_t peak, size_t used, bool is_lazy)
{
	return peak - used + (is_lazy ? min_size(peak / PEAK_GAP_SHARE, peak - used) : 0);
}

/* glibc would have given large items back. Smaller ones count once mostly cached items pin them. */
size_t
policy_loose_bytes(
    size_t loose, size_t item_bytes, size_t outside, size_t cached, size_t page_bytes)
{
	if (item_bytes > LOOSE_ITEM_BYTES)
		return loose;
	return outside <= 2 * cached ? excess(loose, outside * page_bytes) : 0;
}

bool
policy_hollows(size_t unused, size_t items, size_t item_bytes, size_t page_bytes)
{
	return unused * item_bytes >= LEAST_UNUSED_BYTES &&
	    unused *
		(item_bytes >= 2 * page_bytes ? LEAST_UNUSED_SHARE_OF_PAGES : LEAST_UNUSED_SHARE) >=
	    items;
}

bool
policy_disables_buckets(const struct heap_policy *heap, enum uma_pressure level)
{
	return heap->pressure_no_buckets && level == UMA_PRESSURE_CRITICAL;
}
