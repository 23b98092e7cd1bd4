/*
 * Prints which malloc it runs on, then for each argument "pid" or that environment variable.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int
main(int argc, char **argv)
{
	void *symbol = dlsym(RTLD_DEFAULT, "malloc");
	Dl_info info;

	if (symbol != NULL && dladdr(symbol, &info) && strstr(info.dli_fname, "libuma_malloc"))
		printf("libuma");
	else
		printf("other");
	for (int i = 1; i < argc; i++) {
		const char *value = getenv(argv[i]);

		if (strcmp(argv[i], "pid") == 0)
			printf(" %d", getpid());
		else
			printf(" %s", value == NULL ? argv[i] : value);
	}
	return 0;
}
