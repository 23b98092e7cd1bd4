/*
 * paths.c: finds uma-bench's own helpers, and installed programs.
 */
#include "paths.h"

#include <err.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "text.h"

const char *
helper_path(const char *name)
{
	static const char *directory;

	if (directory == NULL) {
		char *program = realpath("/proc/self/exe", NULL);

		if (program == NULL)
			err(EXIT_FAILURE, "needs /proc, and cannot follow /proc/self/exe");
		directory = dirname(program);
	}
	return format("%s/bench/%s", directory, name);
}

/* The system's own comes first: a version manager's wrapper script would be measured with it. */
const char *
program_path(const char *name)
{
	const char *path = getenv("PATH");

	for (const char *next = format("/usr/bin:/bin:%s", path != NULL ? path : "");
	    *next != '\0';) {
		int length = (int)strcspn(next, ":");
		const char *candidate = format("%.*s/%s", length, next, name);

		if (candidate[0] == '/' && access(candidate, X_OK) == 0)
			return candidate;
		next += length + (next[length] == ':');
	}
	return NULL;
}
