/*
 * prime.c: a virtual machine's host may take back the guest's free pages. The next process to touch
 * them then waits tens of times as long, whichever allocator it has.
 */
#include "prime.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common.h"
#include "cpus.h"
#include "rows.h"

#define SPARE_BYTES (16 * MIB)
#define SLOWNESS 3

static bool
prime_cpu(enum placement cpu, size_t bytes)
{
	static double least_ns_per_byte = INFINITY;
	const size_t length = bytes + bytes / 4 + SPARE_BYTES, page = (size_t)sysconf(_SC_PAGESIZE);
	char *memory =
	    mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	/* Under a limit on addresses, the row may still fit. */
	if (memory == MAP_FAILED)
		return true;
	cpus_bind(cpu);
	madvise(memory, length, MADV_HUGEPAGE);
	uint64_t start_ns = now_ns();

	for (size_t offset = 0; offset < length; offset += page)
		((volatile char *)memory)[offset] = 1;
	double ns_per_byte = (double)(now_ns() - start_ns) / (double)length;

	munmap(memory, length);
	least_ns_per_byte = fmin(least_ns_per_byte, ns_per_byte);
	return ns_per_byte < SLOWNESS * least_ns_per_byte;
}

/* The kernel keeps hundreds of MiB of freed pages for the CPU that freed them. */
bool
prime_memory(size_t bytes)
{
	bool undisturbed = prime_cpu(PLACE_SECOND_CPU, bytes);

	return prime_cpu(PLACE_FIRST_CPU, bytes) && undisturbed;
}
