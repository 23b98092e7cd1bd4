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

	return (low && policy->pressure_shrink ? STEP_SHRINK : 0u) |
	    (low && policy->pressure_trim ? STEP_TRIM : 0u) |
	    (high && policy->pressure_drain ? STEP_DRAIN : 0u) |
	    (purges && policy->pressure_purge_cpus ? STEP_PURGE_CPUS : 0u);
}
