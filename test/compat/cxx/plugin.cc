// Brings the C++ runtime into a C program, long after libuma has started.
#include <new>

// The block that new gave, or null if it threw std::bad_alloc.
extern "C" void *
plugin_new(std::size_t size)
{
	try {
		return ::operator new(size);
	} catch (const std::bad_alloc &) {
		return nullptr;
	}
}

extern "C" void
plugin_delete(void *block, std::size_t size)
{
	::operator delete(block, size);
}
