// The C++ runtime's own new and delete, over whichever malloc is loaded.
#include "support/require.h"

#include <cstdint>
#include <memory>
#include <new>
#include <vector>

namespace
{

volatile std::size_t impossible_size = std::size_t{ 1 } << 60;
constexpr std::align_val_t page_align{ 4096 };
unsigned int handler_calls;

struct alignas(1024) Aligned {
	char bytes[3000];
};

template <typename Call>
bool
throws_bad_alloc(Call call)
{
	try {
		call();
	} catch (const std::bad_alloc &) {
		return true;
	}
	return false;
}

void
allocate_then_give_up()
{
	std::vector<char> scratch(1 << 20);

	if (++handler_calls == 3)
		std::set_new_handler(nullptr);
}

void
every_form_allocates()
{
	auto object = std::make_unique<Aligned>();
	auto array = std::make_unique<Aligned[]>(5);
	volatile std::size_t none = 0;
	std::unique_ptr<char[]> empty(new char[none]), other(new (std::nothrow) char[none]);
	volatile auto addresses = reinterpret_cast<std::uintptr_t>(object.get()) |
	    reinterpret_cast<std::uintptr_t>(array.get());

	REQUIRE(addresses % alignof(Aligned) == 0);
	REQUIRE(empty != nullptr && other != nullptr && empty != other);
}

void
failure_calls_the_handler_and_then_throws()
{
	auto plain = [] { ::operator delete(::operator new(impossible_size)); };
	auto aligned = [] {
		::operator delete(::operator new(impossible_size, page_align), page_align);
	};

	REQUIRE(throws_bad_alloc(plain) && throws_bad_alloc(aligned));
	std::set_new_handler(allocate_then_give_up);
	REQUIRE(throws_bad_alloc(plain) && handler_calls == 3);
}

void
nothrow_forms_give_null_even_if_the_handler_throws()
{
	std::set_new_handler([] { throw std::bad_alloc(); });

	void *plain = ::operator new(impossible_size, std::nothrow);
	void *aligned = ::operator new(impossible_size, page_align, std::nothrow);

	REQUIRE(plain == nullptr && aligned == nullptr);
}

} // namespace

int
main()
{
	every_form_allocates();
	failure_calls_the_handler_and_then_throws();
	nothrow_forms_give_null_even_if_the_handler_throws();
	printf("%u calls of the handler\n", handler_calls);
}
