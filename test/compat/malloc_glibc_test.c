/*
 * What libuma_malloc takes over from glibc beyond the standard calls, and what it leaves alone.
 */
#include "support/test.h"

#include <uma/malloc.h>

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>

#define HELD_BLOCKS 64

void cfree(void *block);
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t align, size_t size);
void *__libc_valloc(size_t size);
void *__libc_pvalloc(size_t size);
void __libc_free(void *block);

static const char *const replaced[] = { "malloc", "free", "calloc", "realloc", "reallocarray",
	"posix_memalign", "aligned_alloc", "memalign", "valloc", "pvalloc", "malloc_usable_size",
	"free_sized", "free_aligned_sized", "cfree", "malloc_trim", "mallinfo", "mallinfo2",
	"mallopt", "malloc_stats", "malloc_info", "__libc_malloc", "__libc_free", "__libc_calloc",
	"__libc_realloc", "__libc_memalign", "__libc_valloc", "__libc_pvalloc", "__libc_mallinfo",
	"__libc_mallopt" };

static bool
is_defined_in(const char *file, void *scope, const char *name)
{
	void *symbol = dlsym(scope, name);
	Dl_info info;

	return symbol != NULL && dladdr(symbol, &info) != 0 &&
	    strncmp(basename(info.dli_fname), file, strlen(file)) == 0;
}

static bool
libuma_defines(void *scope, const char *name)
{
	return is_defined_in("libuma", scope, name);
}

static void
no_name_falls_through_to_glibc(NO_STATE)
{
	for (size_t i = 0; i < LENGTH(replaced); i++) {
		if (!libuma_defines(RTLD_DEFAULT, replaced[i]))
			fail_msg("%s is not libuma's", replaced[i]);
	}
}

static void
hooks_operators_and_mallocs_callers_are_left_alone(NO_STATE)
{
	static const char *const names[] = { "__malloc_hook", "__free_hook", "__realloc_hook",
		"__memalign_hook", "asprintf", "getline", "_Znwm", "_Znam", "_ZdlPv", "_ZdlPvm" };

	for (size_t i = 0; i < LENGTH(names); i++)
		assert_false(libuma_defines(RTLD_DEFAULT, names[i]));
}

static void
the_zone_library_defines_no_libc_name(NO_STATE)
{
	void *library = dlopen(ZONE_LIBRARY, RTLD_NOW);

	assert_non_null(library);
	assert_true(libuma_defines(library, "uma_zcreate"));
	for (size_t i = 0; i < LENGTH(replaced); i++)
		assert_false(is_defined_in("libuma.so", library, replaced[i]));
}

static void
every_name_reaches_the_same_heap(NO_STATE)
{
	void (*const frees[])(void *) = { free, cfree, __libc_free, uma_mfree };
	char text[100] = "";

	memset(text, 'x', sizeof(text) - 1);
	for (size_t i = 0; i < LENGTH(frees); i++) {
		void *blocks[] = { __libc_malloc(100), __libc_calloc(10, 10),
			__libc_realloc(malloc(1), 100), __libc_memalign(64, 100),
			__libc_valloc(100), __libc_pvalloc(100), uma_malloc(100), strdup(text) };

		for (size_t j = 0; j < LENGTH(blocks); j++) {
			assert_true(uma_malloc_usable_size(blocks[j]) >= 100);
			frees[i](blocks[j]);
		}
	}
}

static size_t
bytes_in_use(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

static void
mallinfo2_follows_the_bytes_in_use(NO_STATE)
{
	for (size_t size = 4 * KIB; size <= 4 * MIB; size *= 32) {
		const size_t total = HELD_BLOCKS * size, before = bytes_in_use();
		void *blocks[HELD_BLOCKS];

		for (size_t i = 0; i < HELD_BLOCKS; i++)
			blocks[i] = malloc(size);
		assert_in_range(bytes_in_use() - before, total - total / 8, total + total / 2);
		for (size_t i = 0; i < HELD_BLOCKS; i++)
			free(blocks[i]);
		assert_in_range(bytes_in_use(), 0, before + total / 8);
	}
}

static void
mallinfo_gives_the_same_figures_as_int(NO_STATE)
{
	struct mallinfo (*old_mallinfo)(void) = dlsym(RTLD_DEFAULT, "mallinfo"); /* Deprecated. */
	void *block = malloc(MIB);
	struct mallinfo2 wide = mallinfo2();
	struct mallinfo narrow = old_mallinfo();

	free(block);
	assert_true(wide.uordblks + wide.hblkhd >= MIB);
	assert_int_equal(narrow.uordblks, (int)wide.uordblks);
	assert_int_equal(narrow.hblkhd, (int)wide.hblkhd);
}

static void
mallopt_refuses_what_it_would_not_do(NO_STATE)
{
	static const int params[] = { M_ARENA_MAX, M_ARENA_TEST, M_MMAP_THRESHOLD, M_MXFAST,
		M_PERTURB, M_TOP_PAD, M_TRIM_THRESHOLD, 12345 };

	for (size_t i = 0; i < LENGTH(params); i++)
		assert_int_equal(mallopt(params[i], 64), 0);
}

static void
print_stats(void *arg)
{
	(void)arg;
	malloc_stats();
}

static void
malloc_stats_writes_to_stderr(NO_STATE)
{
	const struct child *child = child_run(print_stats, NULL);

	assert_child_ended(child, 0, "\n");
	assert_string_equal(child->out, "");
}

static void *
report_with_cancellation_pending(void *stream)
{
	pthread_cancel(pthread_self());
	malloc_stats();
	REQUIRE(malloc_info(0, stream) == 0 && mallinfo2().arena > 0);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return stream;
}

static void
report_in_a_thread(void *stream)
{
	pthread_t thread;
	void *result;

	REQUIRE(pthread_create(&thread, NULL, report_with_cancellation_pending, stream) == 0);
	REQUIRE(pthread_join(thread, &result) == 0 && result == stream);
}

static void
the_reports_are_no_cancellation_points(NO_STATE)
{
	assert_child_ended(child_run(report_in_a_thread, stderr), 0, "in use bytes");
}

/* Writing to this stream allocates, so a lock held while printing would deadlock. */
static void
malloc_info_writes_xml_to_a_stream_that_allocates(NO_STATE)
{
	char *text;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	assert_int_equal(malloc_info(1, stream), EINVAL);
	assert_int_equal(ftell(stream), 0);
	assert_int_equal(malloc_info(0, stream), 0);
	fclose(stream);
	assert_ptr_equal(strstr(text, "<malloc version="), text);
	assert_non_null(strstr(text, "</malloc>"));
	free(text);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_name_falls_through_to_glibc),
		cmocka_unit_test(hooks_operators_and_mallocs_callers_are_left_alone),
		cmocka_unit_test(the_zone_library_defines_no_libc_name),
		cmocka_unit_test(every_name_reaches_the_same_heap),
		cmocka_unit_test(mallinfo2_follows_the_bytes_in_use),
		cmocka_unit_test(mallinfo_gives_the_same_figures_as_int),
		cmocka_unit_test(mallopt_refuses_what_it_would_not_do),
		cmocka_unit_test(malloc_stats_writes_to_stderr),
		cmocka_unit_test(the_reports_are_no_cancellation_points),
		cmocka_unit_test(malloc_info_writes_xml_to_a_stream_that_allocates),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
