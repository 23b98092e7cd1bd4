#include "mockfs.h"

#include "test.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define V1_NO_LIMIT UINT64_C(9223372036854771712)
#define OPEN_DIRS_MAX 16

static char *
join(char path[PATH_MAX], const char *head, const char *tail)
{
	REQUIRE(snprintf(path, PATH_MAX, "%s%s", head, tail) < PATH_MAX);
	return path;
}

struct mockfs *
mockfs_create(void)
{
	struct mockfs *fs = malloc(sizeof(*fs));
	const char *parent = getenv("TMPDIR");
	char name[PATH_MAX];

	REQUIRE(fs != NULL);
	REQUIRE(mkdtemp(join(name, parent == NULL ? "/tmp" : parent, "/uma-test-XXXXXX")) != NULL);
	REQUIRE(realpath(name, fs->root) != NULL);
	return fs;
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
	(void)status, (void)type, (void)position;
	return remove(path);
}

void
mockfs_destroy(struct mockfs *fs)
{
	REQUIRE(nftw(fs->root, remove_entry, OPEN_DIRS_MAX, FTW_DEPTH | FTW_PHYS) == 0);
	free(fs);
}

int
mockfs_setup(void **state)
{
	*state = mockfs_create();
	return 0;
}

int
mockfs_teardown(void **state)
{
	mockfs_destroy(*state);
	return 0;
}

char *
mockfs_path(const struct mockfs *fs, const char *path, char full[PATH_MAX])
{
	char *slash = join(full, fs->root, path) + strlen(fs->root);

	while ((slash = strchr(slash + 1, '/')) != NULL) {
		*slash = '\0';
		REQUIRE(mkdir(full, S_IRWXU) == 0 || errno == EEXIST);
		*slash = '/';
	}
	return full;
}

void
mockfs_write(const struct mockfs *fs, const char *path, const char *format, ...)
{
	char full[PATH_MAX], draft[PATH_MAX];
	FILE *file = fopen(join(draft, mockfs_path(fs, path, full), ".new"), "we");
	va_list args;

	REQUIRE(file != NULL);
	va_start(args, format);
	vfprintf(file, format, args);
	va_end(args);
	REQUIRE(fclose(file) == 0 && rename(draft, full) == 0);
}

static void
make_group(const struct mockfs *fs, const char *mount, const char *group)
{
	char dir[PATH_MAX], path[PATH_MAX];

	mockfs_write(fs, join(path, join(dir, mount, group), "/cgroup.procs"), "1\n");
}

void
mockfs_join_v1(const struct mockfs *fs, const char *group)
{
	mockfs_write(fs, "/proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:%s\n", group);
	mockfs_write(fs, "/proc/self/mountinfo",
	    "30 25 0:26 / /sys/fs/cgroup/cpu rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
	    "31 25 0:27 / " MOCKFS_V1 " rw shared:10 - cgroup cgroup rw,memory\n");
	make_group(fs, MOCKFS_V1, group);
}

void
mockfs_join_v2(const struct mockfs *fs, const char *group)
{
	mockfs_write(fs, "/proc/self/cgroup", "0::%s\n", group);
	mockfs_write(fs, "/proc/self/mountinfo",
	    "25 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
	    "30 25 0:26 / " MOCKFS_V2 " rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n");
	make_group(fs, MOCKFS_V2, group);
}

static void
write_number(const struct mockfs *fs, const char *dir, const char *name, uint64_t value)
{
	char path[PATH_MAX];

	mockfs_write(fs, join(path, dir, name), "%" PRIu64 "\n", value);
}

static uint64_t
file_bytes(const struct mockfs_memory *memory)
{
	return memory->active_file + memory->inactive_file + memory->tmpfs;
}

void
mockfs_memory_v1(const struct mockfs *fs, const char *dir, struct mockfs_memory memory)
{
	uint64_t limit = memory.limit == 0 ? V1_NO_LIMIT : memory.limit;
	bool inherits = memory.inherited_limit != 0 && memory.inherited_limit < limit;
	char path[PATH_MAX];

	write_number(fs, dir, "/memory.limit_in_bytes", limit);
	write_number(fs, dir, "/memory.usage_in_bytes", memory.anon + file_bytes(&memory));
	/* Keys without "total_" leave out descendants, which hold all the memory here. */
	mockfs_write(fs, join(path, dir, "/memory.stat"),
	    "cache 0\ninactive_file 0\nactive_file 0\nhierarchical_memory_limit %" PRIu64
	    "\ntotal_cache %" PRIu64 "\ntotal_shmem %" PRIu64 "\ntotal_inactive_file %" PRIu64
	    "\ntotal_active_file %" PRIu64 "\n",
	    inherits ? memory.inherited_limit : limit, file_bytes(&memory), memory.tmpfs,
	    memory.inactive_file, memory.active_file);
}

static void
write_v2_limit(const struct mockfs *fs, const char *dir, const char *name, uint64_t limit)
{
	char path[PATH_MAX];

	if (limit == 0)
		mockfs_write(fs, join(path, dir, name), "max\n");
	else
		write_number(fs, dir, name, limit);
}

void
mockfs_memory_v2(const struct mockfs *fs, const char *dir, struct mockfs_memory memory)
{
	char path[PATH_MAX];

	write_v2_limit(fs, dir, "/memory.max", memory.limit);
	write_v2_limit(fs, dir, "/memory.high", memory.high);
	write_number(fs, dir, "/memory.current", memory.anon + file_bytes(&memory));
	mockfs_write(fs, join(path, dir, "/memory.stat"),
	    "anon %" PRIu64 "\nfile %" PRIu64 "\nshmem %" PRIu64 "\ninactive_file %" PRIu64
	    "\nactive_file %" PRIu64 "\nworkingset_activate_file 7\n",
	    memory.anon, file_bytes(&memory), memory.tmpfs, memory.inactive_file,
	    memory.active_file);
}

void
mockfs_pressure(const struct mockfs *fs, const char *path, uint64_t some_total_us)
{
	mockfs_write(fs, path,
	    "some avg10=0.00 avg60=0.00 avg300=0.00 total=%" PRIu64 "\n"
	    "full avg10=0.00 avg60=0.00 avg300=0.00 total=%" PRIu64 "\n",
	    some_total_us, some_total_us / 2);
}
