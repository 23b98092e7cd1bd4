/*
 * leaky.cc: as leaky.c, through new and the standard containers. It knows nothing of libuma.
 */
#include <array>
#include <new>

#include "planted.h"

namespace shop
{

template <size_t bytes> struct Order {
	Order()
	{
	} // NOLINT(modernize-use-equals-default): so that no page is touched.
	std::array<char, bytes> text;
};

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks)
template <size_t bytes>
SITE void
browse()
{
	delete static_cast<Order<bytes> *>(KEPT(new Order<bytes>));
}

template <size_t bytes>
SITE void
forget(size_t count)
{
	for (size_t i = 0; i < count; i++) {
		KEPT(new Order<bytes>);
		browse<bytes>();
	}
}

SITE void
hoard(int count)
{
	for (int i = 0; i < count; i++)
		KEPT(new (std::align_val_t{ 256 }) char[2 * KIB]);
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

} // namespace shop

int
main()
{
	shop::forget<64>(512 * KIB);
	plant("void shop::forget<64ul>(unsigned long)", 32 * MIB);
	shop::forget<400 * KIB>(400);
	plant("void shop::forget<409600ul>(unsigned long)", 400 * KIB * 400);
	shop::hoard(16 * KIB);
	plant("shop::hoard(int)", 32 * MIB);
	plant("void shop::browse<64ul>()", 0);
	plant("END", 0);
}
