/*
 * checker.c: the sanitizers' calls, which are weak, and memcheck's requests, which do nothing on a
 * real processor.
 */
#include "observe/debug/checker.h"

#include "pool/pagemap.h"

#ifdef UMA_HAVE_VALGRIND
#include <valgrind/memcheck.h>
#else
#define VALGRIND_GET_VBITS(base, bits, bytes) ((void)(base), (void)(bits), 0)
#define VALGRIND_MAKE_MEM_NOACCESS(base, bytes) 0
#define VALGRIND_MAKE_MEM_DEFINED(base, bytes) 0
#define VALGRIND_MAKE_MEM_UNDEFINED(base, bytes) 0
#define VALGRIND_MALLOCLIKE_BLOCK(base, bytes, redzone, is_zeroed) ((void)(base), (void)(bytes))
#define VALGRIND_RESIZEINPLACE_BLOCK(base, old_bytes, bytes, redzone) ((void)0)
#define VALGRIND_FREELIKE_BLOCK(base, redzone) ((void)(base))
#endif

UMA_BEGIN_API
void __asan_poison_memory_region(const volatile void *base, size_t bytes) __attribute__((weak));
void __asan_unpoison_memory_region(const volatile void *base, size_t bytes) __attribute__((weak));
void __asan_set_error_report_callback(void (*callback)(const char *text)) __attribute__((weak));
void *__asan_get_report_address(void) __attribute__((weak));
void __lsan_register_root_region(const void *base, size_t bytes) __attribute__((weak));
UMA_END_API

static void (*describe_address)(const char *address);

/* Only memcheck answers this request, so Valgrind's profilers see the allocator as it is. */
static bool
memcheck_answers(void)
{
	char byte = 0, validity = 0;

	return VALGRIND_GET_VBITS(&byte, &validity, 1) == 1;
}

enum checker
checker_find(void)
{
	if (__asan_poison_memory_region != NULL || __lsan_register_root_region != NULL)
		return CHECKER_SANITIZER;
	return memcheck_answers() ? CHECKER_MEMCHECK : CHECKER_NONE;
}

static void
after_report(const char *text)
{
	(void)text;
	describe_address(__asan_get_report_address());
}

void
checker_add_to_reports(void (*describe)(const char *address))
{
	describe_address = describe;
	if (__asan_set_error_report_callback != NULL)
		__asan_set_error_report_callback(after_report);
}

void
checker_hide(const void *base, size_t bytes)
{
	if (__asan_poison_memory_region != NULL)
		__asan_poison_memory_region(base, bytes);
	(void)VALGRIND_MAKE_MEM_NOACCESS(base, bytes);
}

void
checker_show(const void *base, size_t bytes)
{
	if (__asan_unpoison_memory_region != NULL)
		__asan_unpoison_memory_region(base, bytes);
	(void)VALGRIND_MAKE_MEM_DEFINED(base, bytes);
}

void
checker_show_unset(const void *base, size_t bytes)
{
	checker_show(base, bytes);
	(void)VALGRIND_MAKE_MEM_UNDEFINED(base, bytes);
}

void
checker_begin_block(const void *base, size_t bytes)
{
	VALGRIND_MALLOCLIKE_BLOCK(base, bytes, 0, 0);
}

void
checker_resize_block(const char *base, size_t old_bytes, size_t bytes, size_t capacity)
{
	VALGRIND_RESIZEINPLACE_BLOCK(base, old_bytes, bytes, 0);
	if (bytes > old_bytes)
		checker_show_unset(base + old_bytes, bytes - old_bytes);
	else
		checker_hide(base + bytes, capacity - bytes);
}

void
checker_end_block(const void *base)
{
	VALGRIND_FREELIKE_BLOCK(base, 0);
}

SPARSE HIDDEN _Atomic uintptr_t checker_added[16384];

/* By regions, since LeakSanitizer may read the list of mappings once for each root. */
void
checker_add_roots(const void *base, size_t bytes)
{
	if (__lsan_register_root_region == NULL)
		return;
	for (uintptr_t region = round_down((uintptr_t)base, REGION_BYTES);
	    region < (uintptr_t)base + bytes; region += REGION_BYTES)
		if (atomic_exchange(&checker_added[region / REGION_BYTES % COUNT_OF(checker_added)],
			region) != region)
			__lsan_register_root_region((void *)region, REGION_BYTES);
}
