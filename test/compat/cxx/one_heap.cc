// one_heap libuma|other: with another allocator in the process, every way to get a block must draw
// on the heap that malloc has, and every way to give one back must accept it.
#include "support/require.h"

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <dlfcn.h>
#include <malloc.h>
#include <new>
#include <sstream>
#include <string>

// Whichever of these the other allocator has.
#define OPTIONAL __attribute__((weak))
extern "C" {
OPTIONAL void *mallocx(size_t size, int flags);
OPTIONAL void *rallocx(void *block, size_t size, int flags);
OPTIONAL size_t xallocx(void *block, size_t size, size_t extra, int flags);
OPTIONAL size_t sallocx(void *block, int flags);
OPTIONAL size_t nallocx(size_t size, int flags);
OPTIONAL void dallocx(void *block, int flags);
OPTIONAL void sdallocx(void *block, size_t size, int flags);
OPTIONAL size_t malloc_size(void *block);
OPTIONAL size_t malloc_good_size(size_t size);
OPTIONAL void *reallocf(void *block, size_t size);
OPTIONAL int reallocarr(void *block, size_t count, size_t size);
OPTIONAL void *_aligned_malloc(size_t align, size_t size);
OPTIONAL int __posix_memalign(void **block, size_t align, size_t size);
OPTIONAL void vfree(void *block);
OPTIONAL void __libc_cfree(void *block);
}

namespace
{

constexpr std::size_t size = 100;
constexpr std::align_val_t align{ 256 };
volatile std::size_t impossible_size = std::size_t{ 1 } << 60;
bool on_libuma;

template <typename Function>
Function *
function(const char *name)
{
	void *found = dlsym(RTLD_DEFAULT, name);

	REQUIRE(found != nullptr);
	return reinterpret_cast<Function *>(found);
}

void *
checked(void *block, std::size_t least = size, std::size_t unit = 1)
{
	REQUIRE(block != nullptr && reinterpret_cast<std::uintptr_t>(block) % unit == 0);
	REQUIRE((function<int(const void *)>("uma_item_domain")(block) >= 0) == on_libuma);
	REQUIRE(malloc_usable_size(block) >= least);
	return block;
}

void *
aligned(void *block)
{
	return checked(block, size, static_cast<std::size_t>(align));
}

void
every_form_of_new_and_delete()
{
	::operator delete(checked(::operator new(size)));
	::operator delete(checked(::operator new(size)), size);
	::operator delete(checked(::operator new(size, std::nothrow)), std::nothrow);
	::operator delete[](checked(::operator new[](size)));
	::operator delete[](checked(::operator new[](size)), size);
	::operator delete[](checked(::operator new[](size, std::nothrow)), std::nothrow);
	::operator delete(aligned(::operator new(size, align)), align);
	::operator delete(aligned(::operator new(size, align)), size, align);
	::operator delete(aligned(::operator new(size, align, std::nothrow)), align, std::nothrow);
	::operator delete[](aligned(::operator new[](size, align)), align);
	::operator delete[](aligned(::operator new[](size, align)), size, align);
	::operator delete[](
	    aligned(::operator new[](size, align, std::nothrow)), align, std::nothrow);
}

void
blocks_cross_into_the_runtime()
{
	std::ostringstream stream;

	stream << std::string(size, 'x') << std::string(10 * size, 'y');
	std::string text = stream.str();

	text.append(100 * size, 'z');
	checked(text.data(), 111 * size);
}

void
libcs_calls()
{
	const std::string text(size, 'x');

	free(checked(strdup(text.c_str())));
	free(checked(strndup(text.c_str(), size)));
	free(checked(realpath("/", nullptr), 2));
	free(checked(reallocarray(malloc(1), 10, size), 10 * size));
	free(checked(pvalloc(size), 4096, 4096));
	free(checked(valloc(size), size, 4096));
	// What a plug-in opened with RTLD_DEEPBIND would bind to.
	free(checked(reinterpret_cast<void *(*)(size_t)>(
	    dlsym(dlopen("libc.so.6", RTLD_LAZY), "malloc"))(size)));
	function<void(void *)>("cfree")(malloc(size));
	function<void(void *, size_t)>("free_sized")(malloc(size), size);
	function<void(void *, size_t, size_t)>("free_aligned_sized")(
	    aligned_alloc(4, size), 4, size);
}

void
jemallocs_calls()
{
	constexpr int zeroed = 0x40, on_256_bytes = 8;
	auto *block = static_cast<char *>(aligned(mallocx(size, zeroed | on_256_bytes)));

	REQUIRE(block[size - 1] == 0 && sallocx(block, 0) == malloc_usable_size(block));
	REQUIRE(xallocx(block, size, 0, on_256_bytes) == malloc_usable_size(block));
	block[0] = 'x';
	block = static_cast<char *>(aligned(rallocx(block, 90 * size, zeroed | on_256_bytes)));
	REQUIRE(block[0] == 'x' && block[90 * size - 1] == 0);
	free(checked(rallocx(block, 200 * size, 0), 200 * size));
	dallocx(malloc(size), 0);
	sdallocx(malloc(size), size, 0);
}

void
mimallocs_calls()
{
	void *block = checked(reallocf(malloc(1), size));

	REQUIRE(reallocarr(&block, 10, size) == 0);
	REQUIRE(reallocarr(&block, impossible_size, size) != 0);
	vfree(checked(block, 10 * size));
	REQUIRE(__posix_memalign(&block, 256, size) == 0);
	__libc_cfree(aligned(block));
	free(aligned(_aligned_malloc(256, size)));
}

void
promised_sizes_are_there()
{
	for (std::size_t asked = 1; asked < 1000000; asked = asked * 5 / 4 + 1) {
		void *block = malloc(asked);
		const std::size_t usable = malloc_usable_size(block);

		REQUIRE(nallocx == nullptr || nallocx(asked, 0) <= usable);
		REQUIRE(malloc_good_size == nullptr || malloc_good_size(asked) <= usable);
		REQUIRE(malloc_size == nullptr || malloc_size(block) == usable);
		free(block);
	}
}

void
failure_throws()
{
	unsigned int thrown = 0;

	for (bool is_aligned : { false, true }) {
		try {
			checked(is_aligned ? ::operator new[](impossible_size, align)
					   : ::operator new[](impossible_size));
		} catch (const std::bad_alloc &) {
			thrown++;
		}
	}
	REQUIRE(thrown == 2);
}

} // namespace

int
main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	on_libuma = std::strcmp(argv[1], "libuma") == 0;
	// Twice, since libuma's fast path needs a warm cache.
	for (int round = 0; round < 2; round++) {
		every_form_of_new_and_delete();
		blocks_cross_into_the_runtime();
		libcs_calls();
	}
	if (!on_libuma)
		return 0;
	if (mallocx != nullptr)
		jemallocs_calls();
	if (reallocarr != nullptr)
		mimallocs_calls();
	promised_sizes_are_there();
	failure_throws();
}
