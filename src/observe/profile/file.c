/*
 * file.c: the profile that is written at exit. The environment is read at the start, since some
 * programs overwrite it with their title.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "observe/profile/print.h"
#include "os/os.h"

static char *path;
static long first_pid;

void
profile_file_start(void)
{
	const char *name = secure_getenv(PROFILE_VARIABLE);

	if (name == NULL || *name == '\0')
		return;
	KEEP_ERRNO;
	const char *pid = secure_getenv(PROFILE_PID_VARIABLE);

	first_pid = pid != NULL ? strtol(pid, NULL, 10) : 0;
	path = strdup(name);
}

static void
note_sample(const struct site *site, void *found)
{
	*(bool *)found |= peek(&site->figures[TOTAL_COUNT]) != 0;
}

/* A script's many small children would otherwise each leave a file with nothing in it. */
void
profile_file_finish(void)
{
	const struct sites *sites = atomic_load(&profile.sites);
	bool has_samples = false;
	char *own = path;

	if (path == NULL || sites == NULL)
		return;
	sites_visit(sites, SITES_BYTES, note_sample, &has_samples);
	if (getpid() != first_pid && (!has_samples || asprintf(&own, "%s.%d", path, getpid()) < 0))
		return;
	const int error = profile_write(own);

	if (error != 0)
		report("uma: cannot write the profile to %s: %s", own, strerror(error));
	if (own != path)
		free(own);
	path = NULL;
}
