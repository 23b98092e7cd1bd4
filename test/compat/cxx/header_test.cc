// <uma/uma.hpp>, in a program whose malloc is not libuma's.
#include <uma/stats.h>
#include <uma/uma.hpp>
#include <uma/vcpu.h>

#include <list>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include <csetjmp>
#include <cstdarg>

extern "C" {
#include <cmocka.h>
}

namespace
{

struct alignas(256) Widget {
	static inline int alive;
	std::unique_ptr<int> value;

	explicit Widget(std::unique_ptr<int> given) : value(std::move(given))
	{
		if (value == nullptr)
			throw std::invalid_argument("no value");
		alive++;
	}
	~Widget()
	{
		alive--;
	}
};

template <typename Exception, typename Call>
bool
throws(Call call)
{
	try {
		static_cast<void>(call());
	} catch (const Exception &) {
		return true;
	}
	return false;
}

bool
is_ours(const void *memory, std::size_t align = 1)
{
	return uma_item_domain(memory) >= 0 &&
	    reinterpret_cast<std::uintptr_t>(memory) % align == 0;
}

std::uint64_t
bytes_in_use()
{
	uma_heap_stats stats;

	uma_get_heap_stats(&stats);
	return stats.in_use_bytes;
}

void
a_zone_constructs_and_destroys_aligned_objects(void **)
{
	uma::zone<Widget> zone("widget");
	Widget *plain = zone.create(std::make_unique<int>(1));
	auto owned = zone.make_unique(std::make_unique<int>(2));

	assert_true(is_ours(plain, alignof(Widget)) && is_ours(owned.get(), alignof(Widget)));
	assert_true(*plain->value == 1 && *owned->value == 2);
	assert_true(Widget::alive == 2 && uma_zone_get_cur(zone.get()) == 2);
	zone.destroy(plain);
	zone.destroy(nullptr);
	owned.reset();
	assert_true(Widget::alive == 0 && uma_zone_get_cur(zone.get()) == 0);
}

void
a_constructor_that_throws_gives_its_item_back(void **)
{
	uma::zone<Widget> zone("widget");

	assert_true(throws<std::invalid_argument>([&] { return zone.create(nullptr); }));
	assert_int_equal(uma_zone_get_cur(zone.get()), 0);
}

void
a_zone_throws_at_its_limit(void **)
{
	uma::zone<const long> zone("number");

	uma_zone_set_max(zone.get(), 1);

	auto only = zone.make_unique(1);

	assert_true(throws<std::bad_alloc>([&] { return zone.make_unique(2); }));
	only.reset();
	assert_int_equal(*zone.make_unique(3), 3);
}

void
containers_draw_on_the_allocator_and_give_all_back(void **)
{
	const std::uint64_t before = bytes_in_use();
	{
		std::map<int, int, std::less<>, uma::allocator<std::pair<const int, int>>> map;
		std::list<Widget, uma::allocator<Widget>> list, other;
		std::vector<int, uma::allocator<int>> vector(1 << 20);

		list.emplace_back(std::make_unique<int>(1));
		other.splice(other.end(), list);
		assert_true(is_ours(&map[1]) && is_ours(vector.data()));
		assert_true(is_ours(&other.front(), alignof(Widget)));
		assert_true(bytes_in_use() > before + vector.size() * sizeof(int));
	}
	assert_int_equal(bytes_in_use(), before);
}

void
impossible_sizes_throw(void **)
{
	volatile std::size_t huge = std::size_t{ 1 } << 60;

	assert_true(throws<std::bad_array_new_length>(
	    [&] { return uma::allocator<Widget>().allocate(huge); }));
	assert_true(throws<std::bad_alloc>([&] { return uma::allocator<char>().allocate(huge); }));
	assert_true(throws<std::bad_alloc>([&] { return uma::resource()->allocate(huge); }));
}

void
the_resource_serves_nested_containers_and_any_alignment(void **)
{
	const std::uint64_t before = bytes_in_use();
	{
		std::pmr::vector<std::pmr::string> strings(uma::resource());

		assert_true(is_ours(strings.emplace_back(100, 'x').data()));
	}
	for (std::size_t align = 1; align <= 1 << 20; align *= 2) {
		void *block = uma::resource()->allocate(1, align);

		assert_true(is_ours(block, align));
		uma::resource()->deallocate(block, 1, align);
	}
	assert_int_equal(bytes_in_use(), before);
	assert_true(*uma::resource() != *std::pmr::new_delete_resource());
}

} // namespace

int
main()
{
	const CMUnitTest tests[] = {
		cmocka_unit_test(a_zone_constructs_and_destroys_aligned_objects),
		cmocka_unit_test(a_constructor_that_throws_gives_its_item_back),
		cmocka_unit_test(a_zone_throws_at_its_limit),
		cmocka_unit_test(containers_draw_on_the_allocator_and_give_all_back),
		cmocka_unit_test(impossible_sizes_throw),
		cmocka_unit_test(the_resource_serves_nested_containers_and_any_alignment),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
