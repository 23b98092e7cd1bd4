/*
 * library.c: looks in a build tree, then in this prefix, then where the build meant to install.
 */
#include "library.h"

#include "command.h"
#include "executable.h"

#include <err.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

static char *
find_in(const char *base, const char *dir)
{
	char *candidate = format("%s/%s", base, dir);
	/* Only the directory is resolved: the file's link must keep working across an upgrade. */
	char *real_dir = realpath(candidate, NULL);

	free(candidate);
	if (real_dir == NULL)
		return NULL;

	char *path = format("%s/%s", real_dir, LIBRARY_NAME);

	free(real_dir);
	if (access(path, R_OK) == 0)
		return path;
	free(path);
	return NULL;
}

char *
library_find(void)
{
	char *self = executable_self();
	const char *home = dirname(self);
	char *path = find_in(home, ".");

	if (path == NULL)
		path = find_in(home, LIBRARY_RELATIVE_DIR);
	if (path == NULL)
		path = find_in("", LIBRARY_INSTALL_DIR);
	if (path == NULL)
		errx(EXIT_UMA_FAILED, "cannot find %s in %s, %s/%s or %s", LIBRARY_NAME, home, home,
		    LIBRARY_RELATIVE_DIR, LIBRARY_INSTALL_DIR);
	free(self);
	return path;
}
