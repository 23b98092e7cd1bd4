/*
 * Finding the control group, and reading its limits and its pressure, on mock files.
 */
#include "os/cgroup.h"
#include "support/mockfs.h"
#include "support/test.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define V1(dir, ...) mockfs_memory_v1(*state, dir, (struct mockfs_memory){ __VA_ARGS__ })
#define V2(dir, ...) mockfs_memory_v2(*state, dir, (struct mockfs_memory){ __VA_ARGS__ })
#define GROUPS(...) mockfs_write(*state, "/proc/self/cgroup", __VA_ARGS__)
#define MOUNTS(...) mockfs_write(*state, "/proc/self/mountinfo", __VA_ARGS__)
#define V2_MOUNT(top, point) "30 25 0:26 " top " " point " rw - cgroup2 none rw\n"
#define V1_MOUNT(top, point) "31 25 0:27 " top " " point " rw - cgroup none rw,cpu,memory\n"

static struct cgroup cgroup;

static struct cgroup *
find(void **state)
{
	cgroup_find(&cgroup, ((const struct mockfs *)*state)->root);
	return &cgroup;
}

static void
assert_room(struct cgroup *found, uint64_t limit_bytes, uint64_t room_bytes)
{
	struct cgroup_room room = { 0, 0 };

	assert_true(cgroup_read_room(found, &room));
	assert_int_equal(room.limit_bytes, limit_bytes);
	assert_int_equal(room.room_bytes, room_bytes);
}

static void
assert_no_limit(struct cgroup *found)
{
	struct cgroup_room room;

	assert_false(cgroup_read_room(found, &room));
}

static void
assert_stall(struct cgroup *found, uint64_t expected_us)
{
	uint64_t stalled_us = 1;

	assert_true(psi_read_stall(found, &stalled_us));
	assert_int_equal(stalled_us, expected_us);
}

static void
missing_files_mean_no_limit_and_no_pressure(void **state)
{
	uint64_t stalled_us;

	assert_no_limit(find(state));
	assert_false(psi_read_stall(&cgroup, &stalled_us));
}

static void
unlimited_groups_have_no_limit(void **state)
{
	mockfs_join_v2(*state, "/app");
	V2(MOCKFS_V2 "/app", .anon = GIB);
	assert_no_limit(find(state));
	mockfs_join_v1(*state, "/app");
	V1(MOCKFS_V1 "/app", .anon = GIB);
	assert_no_limit(find(state));
}

static void
page_cache_is_room_and_tmpfs_is_not(void **state)
{
	struct mockfs_memory full = { .limit = 100 * MIB,
		.anon = 10 * MIB,
		.active_file = 25 * MIB,
		.inactive_file = 45 * MIB,
		.tmpfs = 20 * MIB };

	mockfs_join_v2(*state, "/app");
	mockfs_memory_v2(*state, MOCKFS_V2 "/app", full);
	assert_room(find(state), 100 * MIB, 70 * MIB);
	mockfs_join_v1(*state, "/app");
	mockfs_memory_v1(*state, MOCKFS_V1 "/app", full);
	assert_room(find(state), 100 * MIB, 70 * MIB);
}

static void
the_lower_of_high_and_max_counts_and_is_read_afresh(void **state)
{
	mockfs_join_v2(*state, "/app");
	V2(MOCKFS_V2 "/app", .high = 50 * MIB, .anon = 10 * MIB);
	assert_room(find(state), 50 * MIB, 40 * MIB);
	V2(MOCKFS_V2 "/app", .limit = 30 * MIB, .high = 50 * MIB, .anon = 10 * MIB);
	assert_room(&cgroup, 30 * MIB, 20 * MIB);
	V2(MOCKFS_V2 "/app", .anon = 10 * MIB);
	assert_no_limit(&cgroup);
}

static void
room_stays_between_zero_and_the_limit(void **state)
{
	mockfs_join_v2(*state, "/app");
	V2(MOCKFS_V2 "/app", .high = 50 * MIB, .anon = 60 * MIB);
	assert_room(find(state), 50 * MIB, 0);
	V2(MOCKFS_V2 "/app", .limit = 50 * MIB, .inactive_file = 10 * MIB);
	mockfs_write(*state, MOCKFS_V2 "/app/memory.current", "4096");
	assert_room(&cgroup, 50 * MIB, 50 * MIB);
}

static void
the_level_with_least_room_wins(void **state)
{
	mockfs_join_v2(*state, "/pod/box/leaf"); /* The leaf has no memory controller. */
	V2(MOCKFS_V2 "/pod/box", .limit = 100 * MIB, .anon = 10 * MIB);
	V2(MOCKFS_V2 "/pod", .limit = 500 * MIB, .anon = 480 * MIB);
	assert_room(find(state), 500 * MIB, 20 * MIB);
	V2(MOCKFS_V2 "/pod", .limit = 500 * MIB, .anon = 10 * MIB);
	assert_room(&cgroup, 100 * MIB, 90 * MIB);

	mockfs_join_v1(*state, "/pod/box");
	V1(MOCKFS_V1 "/pod/box", .inherited_limit = 500 * MIB, .anon = 10 * MIB);
	V1(MOCKFS_V1 "/pod", .limit = 500 * MIB, .anon = 480 * MIB);
	assert_room(find(state), 500 * MIB, 20 * MIB);
}

static void
v1_sees_the_limit_of_a_hidden_ancestor(void **state)
{
	GROUPS("4:cpu,memory:/docker/abc\n");
	MOUNTS(V1_MOUNT("/docker/abc", "/cg"));
	V1("/cg", .inherited_limit = 64 * MIB, .anon = 4 * MIB);
	assert_room(find(state), 64 * MIB, 60 * MIB);
}

static void
a_hybrid_host_has_limits_in_v1_and_pressure_in_v2(void **state)
{
	GROUPS("5:name=memory:/wrong\n4:cpu,memory:/app\n0::/unit\n");
	MOUNTS(V2_MOUNT("/", "/unified") V1_MOUNT("/", "/memory"));
	V1("/memory/app", .limit = 64 * MIB);
	V2("/unified/unit", .limit = MIB);
	mockfs_pressure(*state, "/unified/unit/memory.pressure", 77);
	assert_room(find(state), 64 * MIB, 64 * MIB);
	assert_stall(&cgroup, 0);
	mockfs_pressure(*state, "/unified/unit/memory.pressure", 100);
	assert_stall(&cgroup, 23);
}

static void
a_namespace_shows_its_own_group_at_the_mount(void **state)
{
	mockfs_join_v2(*state, "/");
	V2(MOCKFS_V2, .limit = 64 * MIB);
	V2("/sys/fs", .limit = MIB);
	assert_room(find(state), 64 * MIB, 64 * MIB);
}

static void
a_group_outside_the_mount_is_not_guessed(void **state)
{
	V2("/cg", .limit = MIB);
	V2("/cg2", .limit = MIB);
	MOUNTS(V2_MOUNT("/", "/cg"));
	GROUPS("0::/../cg2\n");
	assert_no_limit(find(state));
	MOUNTS(V2_MOUNT("/../..", "/cg"));
	GROUPS("0::/\n");
	assert_no_limit(find(state));
	MOUNTS(V2_MOUNT("/app", "/cg"));
	GROUPS("0::/app2\n");
	assert_no_limit(find(state));
}

static void
the_mount_that_shows_most_ancestors_is_used(void **state)
{
	GROUPS("0::/pod/box\n");
	MOUNTS(V2_MOUNT("/pod/box", "/a") V2_MOUNT("/", "/whole") V2_MOUNT("/pod/box", "/a"));
	V2("/a", .limit = 64 * MIB);
	V2("/whole/pod/box", .limit = 64 * MIB);
	V2("/whole/pod", .limit = 32 * MIB);
	assert_room(find(state), 32 * MIB, 32 * MIB);
}

static void
a_covered_mount_is_passed_over(void **state)
{
	GROUPS("0::/pod/box\n");
	MOUNTS(V2_MOUNT("/", "/cg") V2_MOUNT("/pod/box", "/cg"));
	V2("/cg", .limit = 64 * MIB);
	assert_room(find(state), 64 * MIB, 64 * MIB);
}

static void
names_may_hold_spaces_colons_and_backslashes(void **state)
{
	GROUPS("0::/a\\x2db c/d:e\n");
	MOUNTS("30 25 0:26 /a\\134x2db\\040c /my\\040-\\0401 rw shared:1 master:2 - cgroup2  rw\n");
	V2("/my - 1/d:e", .limit = 64 * MIB);
	assert_room(find(state), 64 * MIB, 64 * MIB);
}

static void
lines_of_any_length_may_precede_the_mount(void **state)
{
	GROUPS("0::/\n");
	V2("/cg", .limit = 64 * MIB);
	V2("/decoy", .limit = MIB);
	/* Whichever byte the buffer ends on, the tail of a long line is not a line. */
	for (int width = TEXTFILE_BUFFER_SIZE - 2; width < TEXTFILE_BUFFER_SIZE + 2; width++) {
		MOUNTS("%0*d" V2_MOUNT("/", "/decoy") V2_MOUNT("/", "/cg"), width, 0);
		assert_room(find(state), 64 * MIB, 64 * MIB);
	}
	for (int width = TEXTFILE_BUFFER_SIZE - 64; width < TEXTFILE_BUFFER_SIZE + 2; width++) {
		MOUNTS("%0*d\n" V2_MOUNT("/", "/cg"), width, 0);
		assert_room(find(state), 64 * MIB, 64 * MIB);
	}
	MOUNTS("9 1 0:9 / / rw - overlay none %0*d\n" V2_MOUNT("/", "/cg"), (int)(4 * MIB), 0);
	assert_room(find(state), 64 * MIB, 64 * MIB);
}

static void
malformed_text_is_ignored(void **state)
{
	static const char *const limits[] = { "", "\n", "-1\n", "12x\n", "18446744073709551617\n" };

	GROUPS("\n:\n0:\n4:memory:/%0*d\n0::/\n", PATH_MAX, 0);
	MOUNTS(
	    "\n1\n1 2 3 / /cg\n1 2 3 / /cg rw\n1 2 3 / /cg rw - \n1 2 3 / /cg rw - cgroup\n" V2_MOUNT(
		"/", "/%0*d") V2_MOUNT("/\\04", "/\\") V2_MOUNT("/", "/cg"),
	    PATH_MAX, 0);
	V2("/cg", .limit = MIB);
	assert_room(find(state), MIB, MIB);
	for (size_t i = 0; i < LENGTH(limits); i++) {
		mockfs_write(*state, "/cg/memory.max", "%s", limits[i]);
		assert_no_limit(&cgroup);
	}
}

static void
pressure_is_the_groups_or_else_the_hosts(void **state)
{
	char path[PATH_MAX];

	mockfs_join_v2(*state, "/app");
	mockfs_pressure(*state, MOCKFS_HOST_PRESSURE, UINT64_C(1) << 40);
	assert_stall(find(state), 0);
	/* A directory opens and then refuses to be read, as the file does with PSI switched off. */
	assert_int_equal(
	    mkdir(mockfs_path(*state, MOCKFS_V2 "/app/memory.pressure", path), 0700), 0);
	mockfs_pressure(*state, MOCKFS_HOST_PRESSURE, UINT64_C(1) << 41);
	assert_stall(&cgroup, UINT64_C(1) << 40);
	assert_int_equal(rmdir(path), 0);
	mockfs_pressure(*state, MOCKFS_V2 "/app/memory.pressure", 500);
	assert_stall(&cgroup, 0);
	mockfs_pressure(*state, MOCKFS_V2 "/app/memory.pressure", 800);
	assert_stall(&cgroup, 300);
}

static void
stalls_are_never_the_difference_of_two_groups(void **state)
{
	mockfs_pressure(*state, MOCKFS_HOST_PRESSURE, 900000);
	mockfs_pressure(*state, MOCKFS_V2 "/calm/memory.pressure", 10);
	mockfs_pressure(*state, MOCKFS_V2 "/busy/memory.pressure", 5000);
	mockfs_join_v2(*state, "/calm");
	assert_stall(find(state), 0);
	mockfs_join_v2(*state, "/busy");
	assert_stall(find(state), 0);
	mockfs_pressure(*state, MOCKFS_V2 "/busy/memory.pressure", 5007);
	assert_stall(find(state), 7);
	mockfs_join_v2(*state, "/uncounted");
	assert_stall(find(state), 0);
}

static void
reclaimable_slab_is_room(void **state)
{
	mockfs_join_v2(*state, "/app");
	V2(MOCKFS_V2 "/app", .limit = 1000, .anon = 990);
	mockfs_write(*state, MOCKFS_V2 "/app/memory.stat",
	    "inactive_file 5\nslab_reclaimable 700\nslab_unreclaimable 100\nslab 800\n");
	assert_room(find(state), 1000, 715);
	mockfs_join_v1(*state, "/app");
	V1(MOCKFS_V1 "/app", .limit = 1000, .anon = 990);
	mockfs_write(*state, MOCKFS_V1 "/app/memory.kmem.usage_in_bytes", "800\n");
	assert_room(find(state), 1000, 810);
}

static int
lowest_free_descriptor(void)
{
	int fd = dup(STDERR_FILENO);

	close(fd);
	return fd;
}

static void *
read_with_cancellation_pending(void *state)
{
	struct cgroup_room room;
	uint64_t stalled_us;

	pthread_cancel(pthread_self());
	errno = EDOM;

	bool read = cgroup_read_room(find(state), &room) && psi_read_stall(&cgroup, &stalled_us);

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return read && errno == EDOM ? state : NULL;
}

static void
reading_is_safe_inside_malloc(void **state)
{
	int free_fd = lowest_free_descriptor();
	pthread_attr_t small_stack;
	pthread_t thread;
	void *result;

	mockfs_join_v2(*state, "/app/leaf"); /* Some opens fail, and set errno. */
	V2(MOCKFS_V2 "/app", .limit = MIB);
	mockfs_pressure(*state, MOCKFS_HOST_PRESSURE, 1);
	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, (size_t)PTHREAD_STACK_MIN);
	assert_int_equal(
	    pthread_create(&thread, &small_stack, read_with_cancellation_pending, state), 0);
	pthread_join(thread, &result);
	pthread_attr_destroy(&small_stack);
	assert_ptr_equal(result, state);
	assert_int_equal(lowest_free_descriptor(), free_fd);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		MOCKFS_TEST(missing_files_mean_no_limit_and_no_pressure),
		MOCKFS_TEST(unlimited_groups_have_no_limit),
		MOCKFS_TEST(page_cache_is_room_and_tmpfs_is_not),
		MOCKFS_TEST(the_lower_of_high_and_max_counts_and_is_read_afresh),
		MOCKFS_TEST(room_stays_between_zero_and_the_limit),
		MOCKFS_TEST(the_level_with_least_room_wins),
		MOCKFS_TEST(v1_sees_the_limit_of_a_hidden_ancestor),
		MOCKFS_TEST(a_hybrid_host_has_limits_in_v1_and_pressure_in_v2),
		MOCKFS_TEST(a_namespace_shows_its_own_group_at_the_mount),
		MOCKFS_TEST(a_group_outside_the_mount_is_not_guessed),
		MOCKFS_TEST(the_mount_that_shows_most_ancestors_is_used),
		MOCKFS_TEST(a_covered_mount_is_passed_over),
		MOCKFS_TEST(names_may_hold_spaces_colons_and_backslashes),
		MOCKFS_TEST(lines_of_any_length_may_precede_the_mount),
		MOCKFS_TEST(malformed_text_is_ignored),
		MOCKFS_TEST(pressure_is_the_groups_or_else_the_hosts),
		MOCKFS_TEST(stalls_are_never_the_difference_of_two_groups),
		MOCKFS_TEST(reclaimable_slab_is_room),
		MOCKFS_TEST(reading_is_safe_inside_malloc),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
