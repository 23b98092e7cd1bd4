/*
 * file_server.c: `cpus` serve `requests` from a block cache, under a load that keeps shifting.
 *
 * A request is `request_ns` of work besides its buffers. In each of `phases`, most go to a quarter
 * of the sizes. One in five is a write, whose copy waits until one CPU frees a whole group, as in
 * ZFS. The data has `data_bytes`, in equally many blocks of each size up to `largest_bytes`.
 */
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "block_cache.h"
#include "load.h"
#include "machine.h"

#define SIZES_MAX 64
#define SIZE_STEPS 4
#define HOT_PERCENT 80
#define WRITE_PERCENT 20
#define GROUP_WRITES 256

static size_t sizes[SIZES_MAX], size_count, blocks_per_size, request_ns, phase, end_request;
static struct {
	alignas(CACHE_LINE) uint64_t random;
} *cpus;
static alignas(CACHE_LINE) atomic_size_t next_request;

static struct {
	pthread_mutex_t lock;
	size_t count;
	struct buffer copies[GROUP_WRITES];
} group = { .lock = MACHINE_LOCK_INITIALIZER };

static size_t
bytes_of(size_t block)
{
	return sizes[block % size_count];
}

static size_t
choose(size_t cpu, size_t bound)
{
	return pick_below(random_next(&cpus[cpu].random), bound);
}

static size_t
choose_block(size_t cpu)
{
	size_t hot_count = howmany(size_count, 4);
	size_t size = choose(cpu, 100) < HOT_PERCENT
	    ? (phase * hot_count + choose(cpu, hot_count)) % size_count
	    : choose(cpu, size_count);

	/* Low numbers are the popular ones. */
	return choose(cpu, 1 + choose(cpu, blocks_per_size)) * size_count + size;
}

static void
join_group(struct buffer copy)
{
	struct buffer written_out[GROUP_WRITES];

	pthread_mutex_lock(&group.lock);
	group.copies[group.count++] = copy;
	size_t count = group.count == GROUP_WRITES ? GROUP_WRITES : 0;

	memcpy(written_out, group.copies, count * sizeof(copy));
	group.count -= count;
	pthread_mutex_unlock(&group.lock);
	for (size_t i = 0; i < count; i++)
		buffer_free(written_out[i]);
}

static bool
serve(size_t cpu)
{
	if (next_request++ >= end_request)
		return false;
	size_t block = choose_block(cpu);

	/* Equal requests would keep the CPUs in step, and out of one another's way. */
	machine_work(request_ns / 2 + choose(cpu, request_ns + 1));
	if (choose(cpu, 100) >= WRITE_PERCENT) {
		block_read(block);
	} else {
		block_write(block);
		join_group(block_copy(block));
	}
	return true;
}

LOAD("file-server")
{
	const size_t cpu_count = parameter("cpus"), largest_bytes = parameter("largest_bytes");
	const size_t phases = parameter("phases"), requests = parameter("requests");
	size_t one_of_each_bytes = 0;

	request_ns = parameter("request_ns");
	for (size_t bytes = SECTOR_BYTES; bytes <= largest_bytes && size_count < SIZES_MAX;
	    bytes = size_after(bytes, SIZE_STEPS))
		one_of_each_bytes += sizes[size_count++] = bytes;
	if (one_of_each_bytes == 0)
		fail("largest_bytes is less than a sector");
	blocks_per_size = howmany(parameter("data_bytes"), one_of_each_bytes);
	cpus = scratch(cpu_count, sizeof(*cpus));
	for (size_t i = 0; i < cpu_count; i++)
		cpus[i].random = seed_for(i);
	machine_open(cpu_count);
	block_cache_open(size_count * blocks_per_size, bytes_of);
	for (phase = 0; phase < phases; phase++) {
		next_request = end_request;
		end_request = (phase + 1) * requests / phases;
		machine_run(serve);
		block_cache_sample(end_request);
	}
	block_cache_report(requests);
}
