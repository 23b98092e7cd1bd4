/*
 * prime.c: a virtual machine's host may take back the guest's free pages. The next process to touch
 * them then waits tens of times as long, whichever allocator it has.
 */
#include "prime.h"

#include <sys/mman.h>
#include <unistd.h>

#include "rows.h"

#define SPARE_BYTES (16 * MIB)

void
prime_memory(size_t bytes)
{
	const size_t length = bytes + bytes / 4 + SPARE_BYTES, page = (size_t)sysconf(_SC_PAGESIZE);
	char *memory =
	    mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	/* Under a limit on addresses, the row may still fit. */
	if (memory == MAP_FAILED)
		return;
	madvise(memory, length, MADV_HUGEPAGE);
	for (size_t offset = 0; offset < length; offset += page)
		((volatile char *)memory)[offset] = 1;
	munmap(memory, length);
}
