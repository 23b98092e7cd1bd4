// Names neither malloc nor libuma. It fits in memory unless libuma serves it under a memory_limit.
#include <cstdio>
#include <new>

int
main()
{
	try {
		::operator delete(::operator new(64 << 20));
		std::puts("fits");
	} catch (const std::bad_alloc &) {
		std::puts("limited");
	}
}
