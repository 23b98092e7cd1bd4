/*
 * volume.c: `cpus` make `requests` random reads and writes, half of each, through a block cache.
 *
 * The volume has `data_bytes`. A request is `request_ns` of work, and has from one sector to
 * `largest_bytes`, each count of sectors being equally likely. It takes one buffer of that size, or
 * with `record_bytes` as many records of that size as it covers.
 */
#include <stdatomic.h>
#include <sys/param.h>

#include "block_cache.h"
#include "load.h"
#include "machine.h"

#define SAMPLES 8

static size_t most_sectors, record_bytes, block_count, request_ns, end_request;
static struct {
	alignas(CACHE_LINE) uint64_t random;
} *cpus;
static alignas(CACHE_LINE) atomic_size_t next_request;

static size_t
request_bytes(size_t block)
{
	return (block % most_sectors + 1) * SECTOR_BYTES;
}

static size_t
bytes_of(size_t block)
{
	return record_bytes != 0 ? record_bytes : request_bytes(block);
}

static bool
serve(size_t cpu)
{
	if (next_request++ >= end_request)
		return false;
	uint64_t bits = random_next(&cpus[cpu].random);
	size_t first = pick_below(bits, block_count);

	machine_work(request_ns);
	for (size_t i = 0; i < howmany(request_bytes(first), bytes_of(first)); i++)
		(bits % 2 == 0 ? block_read : block_write)((first + i) % block_count);
	return true;
}

LOAD("volume")
{
	const size_t cpu_count = parameter("cpus"), largest_bytes = parameter("largest_bytes");
	const size_t requests = parameter("requests");

	most_sectors = MAX(largest_bytes / SECTOR_BYTES, 1);
	record_bytes = roundup(parameter("record_bytes"), (size_t)SECTOR_BYTES);
	request_ns = parameter("request_ns");
	block_count =
	    roundup(howmany(parameter("data_bytes"),
			record_bytes != 0 ? record_bytes : (most_sectors + 1) * SECTOR_BYTES / 2),
		most_sectors);
	cpus = scratch(cpu_count, sizeof(*cpus));
	for (size_t i = 0; i < cpu_count; i++)
		cpus[i].random = seed_for(i);
	machine_open(cpu_count);
	block_cache_open(block_count, bytes_of);
	for (size_t sample = 1; sample <= SAMPLES; sample++) {
		next_request = end_request;
		end_request = sample * requests / SAMPLES;
		machine_run(serve);
		block_cache_sample(end_request);
	}
	block_cache_report(requests);
}
