/*
 * sized.c: a burst that ends in free_sized.
 *
 * It has a worker of its own, since taking malloc's address changes how calls to it are linked.
 */
#include <dlfcn.h>

#include "burst.h"

[[gnu::weak]] void free_sized(void *block, size_t size);

/* A recent glibc has one, but it must not get the blocks of a preloaded allocator. */
static bool
allocator_has_free_sized(void)
{
	Dl_info allocating, freeing;

	return dladdr((void *)malloc, &allocating) != 0 &&
	    dladdr((void *)free_sized, &freeing) != 0 && allocating.dli_fbase == freeing.dli_fbase;
}

ALWAYS_INLINE void
put_sized(source_t, void *item, size_t size)
{
	free_sized(item, size);
}

BURST_WORKLOAD(with_size, source_get, put_sized)
BURST_WORKLOAD(without_size, source_get, put_unsized)

WORKLOAD(sized_burst)
{
	(allocator_has_free_sized() ? with_size_run : without_size_run)(load);
}
