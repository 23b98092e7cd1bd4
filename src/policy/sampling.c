/*
 * sampling.c: how often the profiler takes a sample.
 */
#include "policy/policy.h"

/* Thinning outruns any growth, so that the table of live samples never fills. */
uint32_t
policy_sample_odds(size_t size, size_t interval_bytes, unsigned halvings, size_t live)
{
	const size_t crowding = live / SAMPLES_BEFORE_THINNING;
	const size_t shift = min_size(halvings + crowding * crowding / 4, 32);

	return (uint32_t)clamp_size((max_size(interval_bytes, 1) << shift) / size, 1, UINT32_MAX);
}
