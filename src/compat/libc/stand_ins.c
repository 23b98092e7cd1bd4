/*
 * stand_ins.c: the other names under which jemalloc, tcmalloc and mimalloc trade blocks with malloc
 * and free. Each serves only where no ordinary library, such as the C++ runtime, defines the name.
 */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "compat/libc/displace.h"

/* A plug-in may have brought a runtime since, which can call the handler and throw. */
static void *
new_failed(const char *name, size_t size, size_t align)
{
	void *(*runtime_new)(size_t, size_t) = (void *(*)(size_t, size_t))displace_successor(name);

	if (runtime_new == NULL)
		abort();
	return runtime_new(size, align);
}

static void *
plain_new(size_t size)
{
	void *block = malloc(size);

	return block != NULL ? block : new_failed("_Znwm", size, 0);
}

static void *
size_then_align(size_t size, size_t align)
{
	return memalign(align, size);
}

static void *
aligned_new(size_t size, size_t align)
{
	void *block = memalign(align, size);

	return block != NULL ? block : new_failed("_ZnwmSt11align_val_t", size, align);
}

static void *
realloc_or_free(void *block, size_t size)
{
	void *resized = realloc(block, max_size(size, 1));

	if (resized == NULL)
		free(block);
	return resized;
}

static int
realloc_in_place_of(void **block, size_t count, size_t size)
{
	void *resized = reallocarray(*block, count, size);

	if (resized == NULL && count != 0 && size != 0)
		return ENOMEM;
	*block = resized;
	return 0;
}

/* A caller may use as much as this promises without asking for it. */
static size_t
good_size(size_t size)
{
	return size;
}

/* Arguments that a stand-in does not declare are ones that it can ignore. */
const struct stand_in stand_ins[] = {
	{ "_Znwm", plain_new },
	{ "_Znam", plain_new },
	{ "_ZnwmRKSt9nothrow_t", malloc },
	{ "_ZnamRKSt9nothrow_t", malloc },
	{ "_ZnwmSt11align_val_t", aligned_new },
	{ "_ZnamSt11align_val_t", aligned_new },
	{ "_ZnwmSt11align_val_tRKSt9nothrow_t", size_then_align },
	{ "_ZnamSt11align_val_tRKSt9nothrow_t", size_then_align },
	{ "_ZdlPv", free },
	{ "_ZdaPv", free },
	{ "_ZdlPvm", free },
	{ "_ZdaPvm", free },
	{ "_ZdlPvRKSt9nothrow_t", free },
	{ "_ZdaPvRKSt9nothrow_t", free },
	{ "_ZdlPvSt11align_val_t", free },
	{ "_ZdaPvSt11align_val_t", free },
	{ "_ZdlPvmSt11align_val_t", free },
	{ "_ZdaPvmSt11align_val_t", free },
	{ "_ZdlPvSt11align_val_tRKSt9nothrow_t", free },
	{ "_ZdaPvSt11align_val_tRKSt9nothrow_t", free },
	{ "strdup", strdup },
	{ "strndup", strndup },
	{ "wcsdup", wcsdup },
	{ "realpath", realpath },
	{ "reallocarray", reallocarray },
	{ "cfree", free },
	{ "vfree", free },
	{ "__libc_cfree", free },
	{ "__posix_memalign", posix_memalign },
	{ "_aligned_malloc", memalign }, /* mimalloc's takes the alignment first. */
	{ "reallocf", realloc_or_free },
	{ "reallocarr", realloc_in_place_of },
	{ "malloc_size", malloc_usable_size },
	{ "malloc_good_size", good_size },
	{ NULL, NULL },
};
