/*
 * mockfs.h: a temporary directory that stands in for /proc and /sys/fs/cgroup.
 *
 * Paths start with a slash and lie below `root`. Each file is replaced in one step, so another
 * thread may be reading it.
 */
#ifndef SUPPORT_MOCKFS_H
#define SUPPORT_MOCKFS_H

#include <limits.h>
#include <stdint.h>

#define MOCKFS_V1 "/sys/fs/cgroup/memory"
#define MOCKFS_V2 "/sys/fs/cgroup"
#define MOCKFS_HOST_PRESSURE "/proc/pressure/memory"
/* Settings for a process that will change to the directory before it first needs the files. */
#define MOCKED "watch_pressure=on,system_root=.,"

/* A cmocka test whose state is a fresh struct mockfs. */
#define MOCKFS_TEST(test) cmocka_unit_test_setup_teardown(test, mockfs_setup, mockfs_teardown)

struct mockfs {
	char root[PATH_MAX];
};

/* One group's memory files, in bytes. A limit of 0 means none. */
struct mockfs_memory {
	uint64_t limit;
	uint64_t high;            /* v2 only. */
	uint64_t inherited_limit; /* v1 only: the least of the ancestors' limits. */
	uint64_t anon;
	uint64_t active_file;
	uint64_t inactive_file;
	uint64_t tmpfs;
};

struct mockfs *mockfs_create(void);
void mockfs_destroy(struct mockfs *fs);
/* The same pair as a cmocka fixture. */
int mockfs_setup(void **state);
int mockfs_teardown(void **state);

/* Stores the real path of `path` in `full`, makes the directories above it, and returns `full`. */
char *mockfs_path(const struct mockfs *fs, const char *path, char full[PATH_MAX]);
void mockfs_write(const struct mockfs *fs, const char *path, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts the process in `group`, such as "/app", of a hierarchy at MOCKFS_V1 or MOCKFS_V2. */
void mockfs_join_v1(const struct mockfs *fs, const char *group);
void mockfs_join_v2(const struct mockfs *fs, const char *group);
/* `dir` is the group's whole path, such as MOCKFS_V2 "/app". */
void mockfs_memory_v1(const struct mockfs *fs, const char *dir, struct mockfs_memory memory);
void mockfs_memory_v2(const struct mockfs *fs, const char *dir, struct mockfs_memory memory);
/* `path` is MOCKFS_HOST_PRESSURE or a group's memory.pressure. */
void mockfs_pressure(const struct mockfs *fs, const char *path, uint64_t some_total_us);

#endif
