// Replaces only plain new and delete. The header makes a block that misses either a bad free.
#include "replacement.h"

#include <cstddef>
#include <cstdlib>
#include <new>

#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsized-deallocation"
#endif

unsigned int replaced_news, replaced_deletes;

void *
operator new(std::size_t size)
{
	auto *header =
	    static_cast<std::max_align_t *>(std::malloc(sizeof(std::max_align_t) + size));

	if (header == nullptr)
		throw std::bad_alloc();
	replaced_news++;
	return header + 1;
}

void
operator delete(void *block) noexcept
{
	replaced_deletes++;
	if (block != nullptr)
		std::free(static_cast<std::max_align_t *>(block) - 1);
}
