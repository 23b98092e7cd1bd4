// The array, sized and nothrow forms must end in the replaced plain ones, and not in libuma's.
#include "replacement.h"
#include "support/require.h"

#include <uma/vcpu.h>

#include <new>
#include <sstream>

namespace
{

constexpr std::size_t size = 100;

template <typename New, typename Delete>
void
require_replaced(New make, Delete drop)
{
	// Twice, since libuma's fast path needs a warm cache.
	for (int round = 0; round < 2; round++) {
		const unsigned int news = replaced_news, deletes = replaced_deletes;
		void *block = make();

		REQUIRE(replaced_news == news + 1 && uma_item_domain(block) >= 0);
		drop(block);
		REQUIRE(replaced_deletes == deletes + 1);
	}
}

void
the_runtimes_own_calls_are_replaced()
{
	const unsigned int news = replaced_news, live = replaced_news - replaced_deletes;

	std::ostringstream() << std::string(size, 'x') << std::string(10 * size, 'y');
	REQUIRE(replaced_news > news + 2 && replaced_news - replaced_deletes == live);
}

} // namespace

int
main()
{
	auto object = [] { return ::operator new(size); };
	auto array = [] { return ::operator new[](size); };

	require_replaced(object, [](void *block) { ::operator delete(block); });
	require_replaced(object, [](void *block) { ::operator delete(block, size); });
	require_replaced(array, [](void *block) { ::operator delete[](block); });
	require_replaced(array, [](void *block) { ::operator delete[](block, size); });
	require_replaced([] { return ::operator new(size, std::nothrow); },
	    [](void *block) { ::operator delete(block, std::nothrow); });
	require_replaced([] { return ::operator new[](size, std::nothrow); },
	    [](void *block) { ::operator delete[](block, std::nothrow); });
	the_runtimes_own_calls_are_replaced();
}
