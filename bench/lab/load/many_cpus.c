/*
 * many_cpus.c: `cpus` each make `operations` on `live` blocks from malloc, after as many to warm
 * up.
 *
 * An operation is two calls and `work_ns` of other work. Sizes start at `least_bytes`, and are
 * spread over `octaves`. The `pattern` is to `replace` a random block, to allocate and free in a
 * `burst`, or for blocks to `cross` from each even CPU to the next.
 */
#include <stdatomic.h>
#include <sys/param.h>
#include <uma/malloc.h>

#include "common.h"
#include "load.h"
#include "machine.h"

#define STEP_OPERATIONS 8

struct cpu {
	alignas(2 * CACHE_LINE) void *_Atomic *slots;
	uint64_t random, calls;
};

static enum {
	REPLACE,
	BURST,
	CROSS
} pattern;
static struct cpu *cpus;
static size_t live, least_bytes, octaves, work_ns, end_calls;

static void *
allocate(struct cpu *cpu)
{
	uint64_t bits = random_next(&cpu->random);
	size_t size = least_bytes;

	if (octaves != 0) {
		size <<= (uint32_t)bits % octaves;
		size += pick_below(bits, size);
	}
	void *block = uma_malloc(size);

	if (block == NULL)
		fail("malloc failed");
	machine_write(block, 1);
	return block;
}

/* Frees the slot's block if it has one, and otherwise fills it. */
static void
flip(struct cpu *cpu, void *_Atomic *slot)
{
	void *block = atomic_load_explicit(slot, memory_order_acquire);

	if (block != NULL)
		uma_mfree(block);
	atomic_store_explicit(slot, block != NULL ? NULL : allocate(cpu), memory_order_release);
	machine_called(1);
	cpu->calls++;
}

/* Returns false if it must wait for its neighbour. */
static bool
call(size_t index)
{
	struct cpu *cpu = &cpus[index];
	size_t at =
	    pattern == REPLACE ? pick_below(random_next(&cpu->random), live) : cpu->calls % live;
	void *_Atomic *slot = &cpus[pattern == CROSS ? index - index % 2 : index].slots[at];

	if (pattern == CROSS && (*slot != NULL) != index % 2)
		return false;
	flip(cpu, slot);
	if (pattern == REPLACE && *slot == NULL)
		flip(cpu, slot);
	return true;
}

static bool
step(size_t index)
{
	const struct cpu *cpu = &cpus[index];
	const uint64_t before = cpu->calls,
		       end = MIN(before + UINT64_C(2) * STEP_OPERATIONS, end_calls);

	while (cpu->calls < end && call(index))
		continue;
	machine_work((cpu->calls - before) * work_ns / 2);
	if (cpu->calls < end)
		machine_idle();
	return cpu->calls < end_calls;
}

LOAD("many-cpus")
{
	const size_t cpu_count = parameter("cpus"), operations = parameter("operations");
	struct uma_heap_stats heap;

	pattern = PARAMETER_CHOICE("pattern", "replace", "burst", "cross");
	live = parameter("live");
	least_bytes = parameter("least_bytes");
	octaves = parameter("octaves");
	work_ns = parameter("work_ns");
	if (live == 0 || cpu_count == 0 || (pattern == CROSS && cpu_count % 2 != 0))
		fail("the load needs live blocks, and CPUs in pairs to pass them across");
	machine_open(cpu_count);
	cpus = scratch(cpu_count, sizeof(*cpus));
	for (size_t i = 0; i < cpu_count; i++)
		cpus[i] = (struct cpu){ scratch(live, sizeof(void *)), .random = seed_for(i) };
	for (size_t run = 0; run < 2; run++) {
		machine_forget();
		end_calls += 2 * operations;
		machine_run(step);
	}
	uma_get_heap_stats(&heap);
	report_real("ns", (double)machine_elapsed_ns() / (double)operations);
	report_real("operations/s", (double)operations * NS_PER_S / (double)machine_elapsed_ns());
	report_count("KiB/CPU", heap.cpu_cache_bytes / cpu_count / KIB);
	machine_report();
}
