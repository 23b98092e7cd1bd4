/*
 * entries.cc: one small burst through each of C++'s ways to allocate and free.
 */
#include <new>

#include "burst.h"

namespace
{

constexpr std::align_val_t line{ CACHE_LINE };

} // namespace

/* The operators are called by name, since the compiler may remove a new-expression. */
ALWAYS_INLINE void *
get_array(source_t, size_t size)
{
	return operator new[](size);
}

ALWAYS_INLINE void
put_array(source_t, void *item, size_t)
{
	operator delete[](item);
}

ALWAYS_INLINE void *
get_aligned(source_t, size_t size)
{
	return operator new(size, line);
}

ALWAYS_INLINE void
put_aligned(source_t, void *item, size_t size)
{
	operator delete(item, size, line);
}

BURST_WORKLOAD(array_burst, get_array, put_array)
BURST_WORKLOAD(aligned_burst, get_aligned, put_aligned)
