/*
 * cgroup.c: joins /proc/self/cgroup with the mount table, and reads the memory controller's files.
 */
#include "os/cgroup.h"

#include <string.h>

#include "base/base.h"

/* v1 spells "no limit" as INT64_MAX rounded down to a page, whatever the page size. */
#define NO_LIMIT ((uint64_t)1 << 62)

/* The names that differ between the versions. */
struct dialect {
	const char *limit;
	const char *throttle; /* NULL in v1, whose soft limit acts only under host pressure. */
	const char *usage;
	const char *active_file;
	const char *inactive_file;
	/*
	 * v1 has only the sum of the kernel's memory, and no line for reclaimable slab. Where that
	 * sum is large it is nearly always dentries and inodes, so all of it counts as cache.
	 */
	const char *kernel_usage;
};

static const struct dialect v1_dialect = { "/memory.limit_in_bytes", NULL, "/memory.usage_in_bytes",
	"total_active_file", "total_inactive_file", "/memory.kmem.usage_in_bytes" };
static const struct dialect v2_dialect = { "/memory.max", "/memory.high", "/memory.current",
	"active_file", "inactive_file", NULL };

/* One group on the way from the process's up to the mount. */
struct level {
	const struct dialect *dialect;
	const char *path;
	size_t length;
};

/* Writes `text` at `path + offset`, if the whole fits in PATH_MAX. */
static bool
put(char *path, size_t offset, const char *text)
{
	size_t size = strlen(text) + 1;

	if (offset + size > PATH_MAX)
		return false;
	memcpy(path + offset, text, size);
	return true;
}

/* Opens, as `cgroup->file`, the first `length` bytes of `dir` followed by `name`. */
static struct textfile *
open_in(struct cgroup *cgroup, const char *dir, size_t length, const char *name)
{
	cgroup->file.fd = -1;
	if (put(cgroup->path, length, name))
		textfile_open(&cgroup->file, memcpy(cgroup->path, dir, length));
	return &cgroup->file;
}

static bool
lists_memory(char *list)
{
	while (list != NULL) {
		if (strcmp(strsep(&list, ","), "memory") == 0)
			return true;
	}
	return false;
}

/* "id:controllers:name", where the name may hold colons. */
static void
parse_membership(struct cgroup *cgroup, char *line)
{
	const char *id = strsep(&line, ":");
	char *controllers = strsep(&line, ":");

	if (line == NULL)
		return;
	if (strcmp(id, "0") == 0)
		put(cgroup->v2.name, 0, line);
	else if (lists_memory(controllers))
		put(cgroup->v1.name, 0, line);
}

/* mountinfo writes a space, tab, newline or backslash as a backslash and three octal digits. */
static char *
unescape(char *text)
{
	char *out = text;

	for (const char *in = text; *in != '\0'; in++) {
		if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return text;
}

/* What follows `ancestor` in `name`: "" or "/a/b". NULL if it is no ancestor. */
static const char *
below(const char *name, const char *ancestor)
{
	size_t length = strcmp(ancestor, "/") == 0 ? 0 : strlen(ancestor);

	if (strncmp(name, ancestor, length) != 0 || (name[length] != '/' && name[length] != '\0'))
		return NULL;
	return strcmp(name + length, "/") == 0 ? "" : name + length;
}

/* Takes the mount if it shows the group, with more of its ancestors than the best so far. */
static void
consider_mount(struct cgroup *cgroup, struct cgroup_dir *dir, const char *top, const char *point)
{
	const char *rest = below(dir->name, top);
	size_t root_length = strlen(cgroup->root);
	size_t mount_length = root_length + strlen(point);

	/* A group outside the process's cgroup namespace is named through "/..". */
	if (dir->name[0] == '\0' || rest == NULL || below(rest, "/..") != NULL)
		return;
	if (dir->length != 0 && strlen(rest) <= dir->length - dir->mount_length)
		return;
	/* The table also lists mounts that later ones have covered. */
	if (!put(cgroup->path, 0, cgroup->root) || !put(cgroup->path, root_length, point) ||
	    !put(cgroup->path, mount_length, rest) || !textfile_exists(cgroup->path))
		return;
	put(dir->path, 0, cgroup->path);
	dir->length = strlen(dir->path);
	dir->mount_length = mount_length;
}

/* Skips `skip` fields and returns the next, or NULL. */
static char *
field(char **line, unsigned int skip)
{
	for (; skip > 0; skip--)
		strsep(line, " ");
	return strsep(line, " ");
}

/* "id parent device top point options [tag...] - type source options", as in proc(5). */
static void
parse_mount(struct cgroup *cgroup, char *line)
{
	char *top = field(&line, 3);
	char *point = field(&line, 0);

	if (line == NULL)
		return;
	line = strstr(line, " - ");

	const char *type = field(&line, 2);
	char *options = field(&line, 1);

	if (options == NULL)
		return;
	if (strcmp(type, "cgroup2") == 0)
		consider_mount(cgroup, &cgroup->v2, unescape(top), unescape(point));
	else if (strcmp(type, "cgroup") == 0 && lists_memory(options))
		consider_mount(cgroup, &cgroup->v1, unescape(top), unescape(point));
}

void
cgroup_find(struct cgroup *cgroup, const char *root)
{
	cgroup->root = root;
	cgroup->v1.length = cgroup->v2.length = 0;
	cgroup->v1.name[0] = cgroup->v2.name[0] = '\0';
	LINE_FOREACH (line, open_in(cgroup, root, strlen(root), "/proc/self/cgroup"))
		parse_membership(cgroup, line);
	LINE_FOREACH (line, open_in(cgroup, root, strlen(root), "/proc/self/mountinfo"))
		parse_mount(cgroup, line);
}

/* `otherwise` stands for a missing file, or any word such as "max". */
static uint64_t
read_number(struct cgroup *cgroup, const struct level *level, const char *name, uint64_t otherwise)
{
	if (name != NULL)
		LINE_FOREACH (line, open_in(cgroup, level->path, level->length, name))
			textfile_number(line, &otherwise);
	return otherwise;
}

/* Lowers `*tightest` to this level's room. Returns whether a higher level could lower it more. */
static bool
read_level(struct cgroup *cgroup, const struct level *level, struct cgroup_room *tightest)
{
	const struct dialect *dialect = level->dialect;
	uint64_t limit = min_size(read_number(cgroup, level, dialect->limit, NO_LIMIT),
	    read_number(cgroup, level, dialect->throttle, NO_LIMIT));
	uint64_t active = 0, inactive = 0, slab = 0, inherited_limit = 0;

	if (limit >= NO_LIMIT && dialect == &v2_dialect)
		return true;
	LINE_FOREACH (line, open_in(cgroup, level->path, level->length, "/memory.stat")) {
		const char *key = strsep(&line, " ");

		if (strcmp(key, dialect->active_file) == 0)
			textfile_number(line, &active);
		else if (strcmp(key, dialect->inactive_file) == 0)
			textfile_number(line, &inactive);
		else if (strcmp(key, "slab_reclaimable") == 0)
			textfile_number(line, &slab);
		else if (strcmp(key, "hierarchical_memory_limit") == 0)
			textfile_number(line, &inherited_limit);
	}
	/* This covers ancestors that the mount hides, though not what siblings use of them. */
	if (inherited_limit != 0)
		limit = min_size(limit, inherited_limit);
	if (limit >= NO_LIMIT)
		return inherited_limit == 0;
	/* The file lists have no tmpfs or locked pages. */
	const uint64_t cache =
	    active + inactive + slab + read_number(cgroup, level, dialect->kernel_usage, 0);
	/* The files are read at different moments, so either difference could be negative. */
	const uint64_t room =
	    excess(limit, excess(read_number(cgroup, level, dialect->usage, 0), cache));

	if (room < tightest->room_bytes)
		*tightest = (struct cgroup_room){ limit, room };
	return true;
}

bool
cgroup_read_room(struct cgroup *cgroup, struct cgroup_room *room)
{
	/* A hybrid host lists a v2 group too, but a controller serves only one hierarchy. */
	bool v1 = cgroup->v1.name[0] != '\0';
	const struct cgroup_dir *dir = v1 ? &cgroup->v1 : &cgroup->v2;
	struct level level = { v1 ? &v1_dialect : &v2_dialect, dir->path, dir->length };
	struct cgroup_room tightest = { NO_LIMIT, NO_LIMIT };

	if (dir->length == 0)
		return false;
	while (read_level(cgroup, &level, &tightest) && level.length > dir->mount_length)
		level.length = (size_t)((char *)memrchr(dir->path, '/', level.length) - dir->path);
	if (tightest.limit_bytes == NO_LIMIT)
		return false;
	*room = tightest;
	return true;
}

/* "some avg10=0.00 avg60=0.00 avg300=0.00 total=0" */
static bool
read_total(
    struct cgroup *cgroup, const char *dir, size_t length, const char *name, uint64_t *total_us)
{
	bool found = false;

	LINE_FOREACH (line, open_in(cgroup, dir, length, name)) {
		const bool is_some = strcmp(strsep(&line, " "), "some") == 0;

		for (char *value; is_some && !found && (value = strsep(&line, " ")) != NULL;)
			found = strcmp(strsep(&value, "="), "total") == 0 &&
			    textfile_number(value, total_us);
	}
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
