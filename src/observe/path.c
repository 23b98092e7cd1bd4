/*
 * path.c: it runs inside malloc, so it allocates nothing.
 */
#include "observe/path.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "os/os.h"

static char directory[PATH_MAX];

void
path_anchor(const char *pattern)
{
	KEEP_ERRNO;

	if (pattern[0] != '/' && directory[0] == '\0' &&
	    getcwd(directory, sizeof(directory)) == NULL)
		directory[0] = '\0';
}

void
path_expand(char path[PATH_BYTES], const char *pattern, pid_t pid)
{
	const char *start = pattern[0] != '/' ? directory : "", *slash = *start != '\0' ? "/" : "";
	const char *mark = strstr(pattern, PID_MARK);

	if (mark == NULL)
		(void)snprintf(path, PATH_BYTES, "%s%s%s", start, slash, pattern);
	else
		(void)snprintf(path, PATH_BYTES, "%s%s%.*s%d%s", start, slash,
		    (int)(mark - pattern), pattern, pid, mark + strlen(PID_MARK));
}
