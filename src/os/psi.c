/*
 * psi.c: reads memory stall totals. It sets no trigger, which would need a lasting descriptor and
 * a file that containers mount read-only.
 *
 * Touches: the buffers of the caller's struct cgroup.
 * Locks:   none.
 */
#include "os/cgroup.h"

#include <string.h>

#include "base/base.h"

/* "some avg10=0.00 avg60=0.00 avg300=0.00 total=0" */
static bool
parse_some_total(char *line, uint64_t *total_us)
{
	if (strcmp(strsep(&line, " "), "some") != 0)
		return false;
	while (line != NULL) {
		char *value = strsep(&line, " ");

		if (strcmp(strsep(&value, "="), "total") == 0)
			return textfile_number(value, total_us);
	}
	return false;
}

static bool
read_total(
    struct cgroup *cgroup, const char *dir, size_t length, const char *name, uint64_t *total_us)
{
	bool found = false;

	if (!cgroup_open(cgroup, dir, length, name))
		return false;
	for (char *line; !found && (line = textfile_line(&cgroup->file)) != NULL;)
		found = parse_some_total(line, total_us);
	textfile_close(&cgroup->file);
	return found;
}

bool
psi_read_stall(struct cgroup *cgroup, uint64_t *stalled_us)
{
	const struct cgroup_dir *dir = &cgroup->v2;
	uint64_t total_us = 0;
	bool found =
	    (dir->length != 0 &&
		read_total(cgroup, dir->path, dir->length, "/memory.pressure", &total_us)) ||
	    read_total(
		cgroup, cgroup->root, strlen(cgroup->root), "/proc/pressure/memory", &total_us);
	const char *source = found ? cgroup->path : "";

	*stalled_us =
	    strcmp(source, cgroup->stall_path) == 0 ? excess(total_us, cgroup->stall_total_us) : 0;
	cgroup->stall_total_us = total_us;
	memcpy(cgroup->stall_path, source, strlen(source) + 1);
	return found;
}
