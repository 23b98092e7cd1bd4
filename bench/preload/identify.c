/*
 * identify.c: prints the version of the allocator that is preloaded into it, and whether that has
 * mimalloc's own names.
 */
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <stdio.h>

#define LOOK_UP(function) ((function) = (typeof(function))dlsym(RTLD_DEFAULT, #function))

int
main(void)
{
	int (*mallctl)(const char *, void *, size_t *, void *, size_t);
	const char *(*tc_version)(int *, int *, const char **);
	const char *(*uma_version)(void);
	int (*mi_version)(void);
	const char *text;
	size_t size = sizeof(text);

	if (LOOK_UP(uma_version) != NULL) {
		printf("version libuma %s\n", uma_version());
	} else if (LOOK_UP(tc_version) != NULL) {
		printf("version %s\n", tc_version(NULL, NULL, NULL));
	} else if (LOOK_UP(mallctl) != NULL && mallctl("version", &text, &size, NULL, 0) == 0) {
		printf("version jemalloc %s\n", text);
	} else if (LOOK_UP(mi_version) != NULL) {
		int number = mi_version();
		/* The minor and patch numbers grew from one digit each to two. */
		int patches = number < 1000 ? 10 : 100;
		int minors = number < 10000 ? 10 : 100;

		printf("version mimalloc %d.%d.%d\n", number / patches / minors,
		    number / patches % minors, number % patches);
	}
	printf("libc glibc %s\n", gnu_get_libc_version());
	printf("mi_names %d\n", dlsym(RTLD_DEFAULT, "mi_malloc") != NULL);
	return 0;
}
