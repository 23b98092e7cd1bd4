/*
 * uma.hpp: for C++17, a typed zone, an allocator for containers, and a memory resource.
 *
 * None needs libuma to be the program's malloc. Each throws std::bad_alloc where C gives NULL.
 */
#ifndef UMA_UMA_HPP
#define UMA_UMA_HPP

#include <uma/malloc.h>
#include <uma/uma.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <new>
#include <type_traits>
#include <utility>

namespace uma
{
namespace detail
{

inline void *
or_throw(void *memory)
{
	if (memory == nullptr)
		throw std::bad_alloc();
	return memory;
}

inline void *
allocate(std::size_t bytes, std::size_t align)
{
	return or_throw(align <= alignof(std::max_align_t) ? uma_malloc(bytes)
							   : uma_aligned_alloc(align, bytes));
}

} // namespace detail

/* Objects of one type. The zone must outlive them. */
template <typename T> class zone
{
      public:
	struct deleter {
		uma_zone_t owner = nullptr;

		void operator()(T *object) const noexcept
		{
			object->~T();
			uma_zfree(owner, const_cast<std::remove_cv_t<T> *>(object));
		}
	};
	using unique_ptr = std::unique_ptr<T, deleter>;

	/* `flags` are UMA_ZONE_ flags, but neither UMA_ZONE_SMR nor UMA_ZONE_PCPU. */
	explicit zone(const char *name, std::uint32_t flags = 0)
	    : handle(uma_zcreate(
		  name, sizeof(T), nullptr, nullptr, nullptr, nullptr, UMA_ALIGNOF(T), flags))
	{
	}
	zone(const zone &) = delete;
	zone &operator=(const zone &) = delete;
	~zone()
	{
		uma_zdestroy(handle);
	}

	/* Like new. At the zone's limit it throws, and does not wait. */
	template <typename... Args> [[nodiscard]] T *create(Args &&...args)
	{
		auto give_back = [this](void *item) { uma_zfree(handle, item); };
		std::unique_ptr<void, decltype(give_back)> item(
		    detail::or_throw(uma_zalloc(handle, M_NOWAIT)), give_back);
		T *object = ::new (item.get()) T(std::forward<Args>(args)...);

		static_cast<void>(item.release());
		return object;
	}

	/* Like delete. */
	void destroy(T *object) noexcept
	{
		if (object != nullptr)
			deleter{ handle }(object);
	}

	template <typename... Args> [[nodiscard]] unique_ptr make_unique(Args &&...args)
	{
		return unique_ptr(create(std::forward<Args>(args)...), deleter{ handle });
	}

	/* For the calls of <uma/uma.h>, such as uma_zone_set_max(). */
	uma_zone_t get() const noexcept
	{
		return handle;
	}

      private:
	uma_zone_t handle;
};

/* Draws on the size classes of <uma/malloc.h>. It has no state, so all instances are equal. */
template <typename T> struct allocator {
	using value_type = T;

	allocator() = default;
	template <typename Other> constexpr allocator(const allocator<Other> &) noexcept
	{
	}

	[[nodiscard]] T *allocate(std::size_t count)
	{
		if (count > SIZE_MAX / sizeof(T))
			throw std::bad_array_new_length();
		return static_cast<T *>(detail::allocate(count * sizeof(T), alignof(T)));
	}

	void deallocate(T *objects, std::size_t) noexcept
	{
		uma_mfree(objects);
	}
};

template <typename T, typename U>
constexpr bool
operator==(const allocator<T> &, const allocator<U> &) noexcept
{
	return true;
}

template <typename T, typename U>
constexpr bool
operator!=(const allocator<T> &, const allocator<U> &) noexcept
{
	return false;
}

/* The same size classes, for std::pmr. Thread-safe. */
class memory_resource final : public std::pmr::memory_resource
{
	void *do_allocate(std::size_t bytes, std::size_t align) override
	{
		return detail::allocate(bytes, align);
	}

	void do_deallocate(void *block, std::size_t, std::size_t) override
	{
		uma_mfree(block);
	}

	bool do_is_equal(const std::pmr::memory_resource &other) const noexcept override
	{
		return &other == this;
	}
};

/* Never destroyed, so that static objects may use it to the end. */
inline std::pmr::memory_resource *
resource() noexcept
{
	alignas(memory_resource) static std::byte storage[sizeof(memory_resource)];
	static auto *const instance = ::new (storage) memory_resource;

	return instance;
}

} // namespace uma

#endif
