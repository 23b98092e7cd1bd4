/*
 * own_malloc: a program may wrap malloc, and reach the next one through dlsym() or by glibc's name.
 */
#include "support/require.h"

#include <uma/vcpu.h>

#include <dlfcn.h>
#include <string.h>

void __libc_free(void *block);

/* The headers tell the compiler that strdup() calls nothing in this file. */
static volatile unsigned int mallocs, frees;

void *
malloc(size_t size)
{
	static void *(*next)(size_t);

	if (next == NULL)
		next = dlsym(RTLD_NEXT, "malloc");
	mallocs++;
	return next(size);
}

void
free(void *block)
{
	frees++;
	__libc_free(block);
}

int
main(void)
{
	const unsigned int mallocs_before = mallocs, frees_before = frees;
	void (*sized_free)(void *, size_t) = dlsym(RTLD_DEFAULT, "free_sized");
	char *text = strdup("text");

	REQUIRE(mallocs == mallocs_before + 1 && uma_item_domain(text) >= 0);
	sized_free(text, sizeof("text"));
	REQUIRE(frees == frees_before + 1);
	return 0;
}
