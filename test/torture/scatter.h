/*
 * scatter.h: lets a few virtual CPUs stand for a large machine's.
 */
#ifndef TORTURE_SCATTER_H
#define TORTURE_SCATTER_H

#include <uma/vcpu.h>

#include "keg/shard.h"

/* Leaves spare ones such that each taken is of another group than the last. */
static inline void
scatter_vcpus(void)
{
	uma_vcpu_t made[MOST_SHARDS * CPUS_PER_GROUP] = {};
	size_t count = min_size(uma_ncpus(), COUNT_OF(made));

	for (size_t i = 0; count > CPUS_PER_GROUP && i < count; i++)
		made[i] = uma_vcpu_create(0);
	for (size_t first = 0; first < CPUS_PER_GROUP; first++)
		for (size_t i = first; i < count; i += CPUS_PER_GROUP)
			uma_vcpu_destroy(made[i]);
}

#endif
