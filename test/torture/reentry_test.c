/*
 * reentry_test.c: as libc's malloc, the library is entered from inside libc, and calls back into
 * it.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <link.h>

#include "support/policy.h"
#include "support/thread.h"

/* glibc allocates for any key beyond these. */
#define INLINE_KEYS 32
/* Of about 1600 bytes that all libraries opened later must share. */
#define MOST_TLS_BYTES 256

static pthread_key_t last_early_key;

static void
use_up_inline_keys(void)
{
	for (int i = 0; i < INLINE_KEYS; i++)
		pthread_key_create(&last_early_key, NULL);
}

static void (*const before_constructors)(void)
    __attribute__((section(".preinit_array"), used)) = use_up_inline_keys;

static void *
first_allocate_inside_libc(void *way)
{
	if ((uintptr_t)way % 3 == 0)
		REQUIRE(dlsym(RTLD_DEFAULT, "no_such_symbol") == NULL && dlerror() != NULL);
	else if ((uintptr_t)way % 3 == 1)
		closedir(opendir("/")); /* NOLINT(*NonNullParamChecker): the root is there. */
	else
		REQUIRE(dlopen("libno-such-library.so", RTLD_NOW) == NULL);
	return NULL;
}

static void
a_thread_may_start_inside_libc_even_when_the_exit_key_allocates(NO_STATE)
{
	uint32_t threads = heap_now().threads;

	assert_int_equal(last_early_key, INLINE_KEYS - 1);
	for (uintptr_t way = 0; way < 30; way++)
		join_thread(start_thread(first_allocate_inside_libc, (void *)way));
	assert_int_equal(heap_now().threads, threads);
}

static int
measure_tls(struct dl_phdr_info *object, size_t size, void *bytes)
{
	(void)size;
	for (size_t i = 0; strstr(object->dlpi_name, "/libuma_malloc.") && i < object->dlpi_phnum;
	    i++)
		if (object->dlpi_phdr[i].p_type == PT_TLS)
			*(size_t *)bytes = object->dlpi_phdr[i].p_memsz;
	return 0;
}

static void
the_library_needs_little_static_tls(NO_STATE)
{
	size_t bytes = 0;

	dl_iterate_phdr(measure_tls, &bytes);
	assert_in_range(bytes, 1, MOST_TLS_BYTES);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_may_start_inside_libc_even_when_the_exit_key_allocates),
		cmocka_unit_test(the_library_needs_little_static_tls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
