/*
 * cgroup.c: joins /proc/self/cgroup with the mount table, and reads the memory controller's files.
 *
 * Touches: the caller's struct cgroup; the kernel's files, for reading only.
 * Locks:   none.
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

struct level_stat {
	uint64_t cache_bytes; /* Reclaimable slab, and the file lists: no tmpfs or locked pages. */
	uint64_t inherited_limit; /* v1's least limit from here up; 0 if not given. */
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

bool
cgroup_open(struct cgroup *cgroup, const char *dir, size_t length, const char *name)
{
	if (!put(cgroup->path, length, name))
		return false;
	memcpy(cgroup->path, dir, length);
	return textfile_open(&cgroup->file, cgroup->path);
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

static void
parse_lines(struct cgroup *cgroup, const char *name, void (*parse)(struct cgroup *, char *))
{
	if (!cgroup_open(cgroup, cgroup->root, strlen(cgroup->root), name))
		return;
	for (char *line; (line = textfile_line(&cgroup->file)) != NULL;)
		parse(cgroup, line);
	textfile_close(&cgroup->file);
}

void
cgroup_find(struct cgroup *cgroup, const char *root)
{
	cgroup->root = root;
	cgroup->v1.length = cgroup->v2.length = 0;
	cgroup->v1.name[0] = cgroup->v2.name[0] = '\0';
	parse_lines(cgroup, "/proc/self/cgroup", parse_membership);
	parse_lines(cgroup, "/proc/self/mountinfo", parse_mount);
}

/* Returns whether the file exists. Any word, such as "max", leaves `*value` as it was. */
static bool
read_number(struct cgroup *cgroup, const struct level *level, const char *name, uint64_t *value)
{
	if (!cgroup_open(cgroup, level->path, level->length, name))
		return false;
	textfile_number(textfile_line(&cgroup->file), value);
	textfile_close(&cgroup->file);
	return true;
}

static struct level_stat
read_stat(struct cgroup *cgroup, const struct level *level)
{
	uint64_t active = 0, inactive = 0, slab = 0, inherited = 0;

	if (cgroup_open(cgroup, level->path, level->length, "/memory.stat")) {
		for (char *line; (line = textfile_line(&cgroup->file)) != NULL;) {
			const char *key = strsep(&line, " ");

			if (strcmp(key, level->dialect->active_file) == 0)
				textfile_number(line, &active);
			else if (strcmp(key, level->dialect->inactive_file) == 0)
				textfile_number(line, &inactive);
			else if (strcmp(key, "slab_reclaimable") == 0)
				textfile_number(line, &slab);
			else if (strcmp(key, "hierarchical_memory_limit") == 0)
				textfile_number(line, &inherited);
		}
		textfile_close(&cgroup->file);
	}
	return (struct level_stat){ active + inactive + slab, inherited };
}

static uint64_t
read_limit(struct cgroup *cgroup, const struct level *level)
{
	uint64_t limit = NO_LIMIT, throttle = NO_LIMIT;

	/* A level without the controller has neither file. */
	if (read_number(cgroup, level, level->dialect->limit, &limit) &&
	    level->dialect->throttle != NULL)
		read_number(cgroup, level, level->dialect->throttle, &throttle);
	return min_size(limit, throttle);
}

/* Lowers `*tightest` to this level's room. Returns whether a higher level could lower it more. */
static bool
read_level(struct cgroup *cgroup, const struct level *level, struct cgroup_room *tightest)
{
	uint64_t limit = read_limit(cgroup, level), usage = 0, kernel = 0;

	if (limit >= NO_LIMIT && level->dialect == &v2_dialect)
		return true;

	struct level_stat stat = read_stat(cgroup, level);

	/* This covers ancestors that the mount hides, though not what siblings use of them. */
	if (stat.inherited_limit != 0)
		limit = min_size(limit, stat.inherited_limit);
	if (limit >= NO_LIMIT)
		return stat.inherited_limit == 0;
	read_number(cgroup, level, level->dialect->usage, &usage);
	if (level->dialect->kernel_usage != NULL)
		read_number(cgroup, level, level->dialect->kernel_usage, &kernel);

	/* The files are read at different moments, so either difference could be negative. */
	uint64_t held = excess(usage, stat.cache_bytes + kernel);
	uint64_t room = excess(limit, held);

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
