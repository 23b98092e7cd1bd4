/*
 * platform_test.c: kernels, emulators and machines that differ from the usual. The linker routes
 * the library's calls through this file, which plays each of them.
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <uma/malloc.h>

#include "support/mockfs.h"
#include "support/policy.h"
#include "support/thread.h"

#undef KIB
#undef MIB
#undef GIB
#include "conf/conf.h"
#include "os/os.h"
#include "os/topology.h"
#include "pool/space.h"

#define SWITCHES "/sys/kernel/mm/transparent_hugepage"

/* The kernel's numbers. */
enum {
	FENCE = 8,
	REGISTER = 16,
	POLICY_DEFAULT = 0,
	POLICY_INTERLEAVE = 3,
	SECCOMP_FILTER = 2
};

static struct {
	uintptr_t next_choice; /* If set, mappings without a usable hint go downward from here. */
	uintptr_t highest_hinted;
	bool ignores_hints, ignores_purges, is_filtered, is_unregistered;
	int policy;
	uint64_t nodes;
	unsigned mbinds, policy_questions, fences, opens;
} kernel;

typeof(mmap) __real_mmap, __wrap_mmap;
typeof(madvise) __real_madvise, __wrap_madvise;
typeof(syscall) __real_syscall, __wrap_syscall;
typeof(prctl) __real_prctl, __wrap_prctl;
typeof(sysconf) __real_sysconf, __wrap_sysconf;

void *
__wrap_mmap(void *hint, size_t bytes, int protection, int flags, int fd, off_t offset)
{
	if (kernel.next_choice != 0 && hint != NULL)
		kernel.highest_hinted = max_size(kernel.highest_hinted, (uintptr_t)hint + bytes);
	if (kernel.next_choice != 0 && (hint == NULL || kernel.ignores_hints))
		hint = (void *)(kernel.next_choice -= round_up(bytes, 2 * MIB));
	return __real_mmap(hint, bytes, protection, flags, fd, offset);
}

int
__wrap_madvise(void *base, size_t bytes, int advice)
{
	return kernel.ignores_purges ? 0 : __real_madvise(base, bytes, advice);
}

int
__wrap_prctl(int option, ...)
{
	if (option == PR_GET_SECCOMP)
		return kernel.is_filtered ? SECCOMP_FILTER : 0;
	return 0;
}

long
__wrap_sysconf(int name)
{
	kernel.opens += name == _SC_NPROCESSORS_ONLN;
	return __real_sysconf(name);
}

static long
play_membarrier(int command)
{
	kernel.is_unregistered &= command != REGISTER;
	kernel.fences += command == FENCE && !kernel.is_unregistered;
	errno = EPERM;
	return kernel.is_unregistered ? -1 : 0;
}

long
__wrap_syscall(long number, ...)
{
	va_list list;
	long args[6];

	va_start(list, number);
	for (size_t i = 0; i < LENGTH(args); i++)
		args[i] = va_arg(list, long);
	va_end(list);
	switch (number) {
	case SYS_membarrier:
		return play_membarrier((int)args[0]);
	case SYS_mbind:
		kernel.mbinds++;
		return 0;
	case SYS_get_mempolicy:
		kernel.policy_questions++;
		if (args[0] != 0)
			*(int *)args[0] = kernel.policy;
		if (args[1] != 0)
			*(uint64_t *)args[1] = kernel.nodes;
		return 0;
	default:
		kernel.opens += number == SYS_openat;
		return __real_syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);
	}
}

static void
use_two_nodes(void)
{
	struct topology found;

	kernel.nodes = 3;
	REQUIRE(topology_discover(&found));
	topology_publish(&found);
	kernel.policy_questions = 0;
}

static unsigned
mbinds_for_growth(void)
{
	kernel.mbinds = 0;
	REQUIRE(uma_malloc(128 * MIB) != NULL);
	return kernel.mbinds;
}

static void
malloc_alone_leaves_placement_to_the_kernel(void)
{
	use_two_nodes();
	REQUIRE(mbinds_for_growth() == 0);
	plain_zone("placed", 64);
	REQUIRE(mbinds_for_growth() != 0);
}

static void
a_memory_policy_is_never_overridden(void)
{
	use_two_nodes();
	new_cpu();
	for (kernel.policy = POLICY_INTERLEAVE; kernel.policy != POLICY_DEFAULT; kernel.policy--)
		REQUIRE(mbinds_for_growth() == 0);
	REQUIRE(mbinds_for_growth() != 0);
}

static void
a_filtered_thread_makes_no_numa_call(void)
{
	kernel.is_filtered = true;
	topology_discover(&(struct topology){});
	topology_publish(&(struct topology){ .domains = 2, .nodes = { 0, 1 }, .is_real = true });
	new_cpu();
	REQUIRE(mbinds_for_growth() == 0);
}

static void
use_mock_files(const struct mockfs *fs)
{
	REQUIRE(strlen(fs->root) < sizeof(conf.system_root));
	memcpy(conf.system_root, fs->root, strlen(fs->root) + 1);
}

static void
nodes_come_from_the_kernel_or_in_a_sandbox_from_sysfs(void **state)
{
	struct topology found;

	use_mock_files(*state);
	mockfs_write(*state, "/sys/devices/system/node/has_memory", "0,4-5,250-999\n");
	mockfs_write(
	    *state, "/sys/devices/system/cpu/cpu0/cache/index0/coherency_line_size", "128\n");
	kernel.nodes = 1u << 8;
	assert_false(topology_discover(&found));
	kernel.nodes |= 1u << 2;
	assert_true(topology_discover(&found) && found.is_real && found.cache_line == 128);
	assert_true(found.domains == 2 && found.nodes[0] == 2 && found.nodes[1] == 8);

	kernel.is_filtered = true;
	kernel.policy_questions = 0;
	assert_true(topology_discover(&found) && found.domains == MAX_DOMAINS);
	assert_memory_equal(found.nodes, ((unsigned[]){ 0, 4, 5, 250, 251 }), 5 * sizeof(unsigned));
	assert_int_equal(kernel.policy_questions, 0);
}

static void
synthetic_topologies_are_counted_as_hwloc_does(NO_STATE)
{
	static const struct {
		const char *text;
		unsigned domains;
	} cases[] = { { "numa:4 pu:2", 4 }, { "node:2 pu:1", 2 },
		{ "pack:2 NUMANode:3 l2:4 pu:2", 6 },
		{ "pack:3 [numa(memory=1GB)] core:2 pu:2", 3 }, { "pack:2 [numa] [numa] pu:2", 4 },
		{ "(memory=1GB) group:2 numa:2(indexes=0,1,2,3) 2", 4 },
		{ "numa:99999999999999999999 pu:1", MAX_DOMAINS }, { "pack:4 pu:2", 1 }, { "", 1 },
		{ "numa", 1 }, { "numa:x", 1 }, { "[(:", 1 } };

	kernel.nodes = 1;
	kernel.is_filtered = false;
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct topology found;

		assert_int_equal(setenv("HWLOC_SYNTHETIC", cases[i].text, 1), 0);
		assert_int_equal(topology_discover(&found), cases[i].domains > 1);
		assert_int_equal(found.domains, cases[i].domains);
		assert_int_equal(found.is_real, cases[i].domains == 1);
	}
	unsetenv("HWLOC_SYNTHETIC");
}

static bool
has_huge_pages_with(const struct mockfs *fs, const char *path, const char *text)
{
	mockfs_write(fs, path, "%s\n", text);
	os_read_switches();
	return os_has_huge_pages();
}

static void
huge_pages_that_are_switched_off_are_noticed(void **state)
{
	const char *all = SWITCHES "/enabled", *one = SWITCHES "/hugepages-2048kB/enabled";

	if (os_page_size() != 4 * KIB)
		skip();
	use_mock_files(*state);
	assert_true(has_huge_pages_with(*state, all, "always [madvise] never"));
	assert_false(has_huge_pages_with(*state, all, "always madvise [never]"));
	assert_false(has_huge_pages_with(*state, one, "always [inherit] madvise never"));
	assert_true(has_huge_pages_with(*state, one, "always inherit [madvise] never"));
	mockfs_write(*state, all, "[always] madvise never\n");
	assert_false(has_huge_pages_with(*state, one, "always inherit madvise [never]"));
}

static void
the_machine_is_read_at_load_and_not_in_malloc(void)
{
	kernel.opens = 0;
	REQUIRE(uma_malloc(64) != NULL && uma_malloc(64 * MIB) != NULL && uma_ncpus() != 0);
	os_has_huge_pages();
	REQUIRE(kernel.opens == 0);
}

static void
switches_are_read_at_load(void **state)
{
	char setting[PATH_MAX + 32];

	mockfs_write(*state, SWITCHES "/enabled", "always madvise [never]\n");
	(void)snprintf(
	    setting, sizeof(setting), "UMA_CONF=system_root=%s", ((struct mockfs *)*state)->root);
	assert_child_ended(child_exec_self("start",
			       (const char *[]){ setting, "HWLOC_SYNTHETIC=numa:2 pu:2", NULL }),
	    0, NULL);
}

static void
calloc_is_zero_where_purges_are_ignored(void)
{
	const size_t bytes = 8 * MIB;

	kernel.ignores_purges = true;
	for (unsigned round = 0; round < 3; round++) {
		char *block = uma_calloc(1, bytes), *pin = uma_malloc(MIB);

		REQUIRE(block != NULL && pin != NULL && memchr(block, 1, bytes) == NULL);
		memset(block, 1, bytes);
		uma_mfree(block);
		uma_malloc_trim(0);
	}
}

static void *
do_nothing(void *arg)
{
	return arg;
}

static void
a_lost_registration_for_fences_is_made_again(void)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, do_nothing, NULL) == 0 &&
	    pthread_join(thread, NULL) == 0);
	kernel.is_unregistered = true;
	kernel.fences = 0;
	REQUIRE(os_membarrier() && kernel.fences == 1);
}

/* The stack's room begins at `top`, where the kernel's own choices do. */
static void
grow_below(uintptr_t top)
{
	skip_if(IS_EMULATED());
	kernel.next_choice = top;
	for (size_t i = 0; i < 16; i++) {
		uintptr_t block = (uintptr_t)uma_malloc(16 * MIB);
		struct tag_map map = space_tag_map(0);

		REQUIRE(block != 0 && (block >> GRANULE_SHIFT) - map.first_granule < map.granules);
	}
	REQUIRE(kernel.highest_hinted <= top);
}

static void
hints_spare_the_stack_with_39_bits(void)
{
	grow_below(511 * GIB);
}

static void
hints_spare_the_stack_with_42_bits(void)
{
	grow_below(4095 * GIB);
}

/* It is given five sixths of the addresses. */
static void
hints_spare_an_unlimited_stack(void)
{
	grow_below(512 / 6 * GIB);
}

static void
hints_spare_the_stack_when_the_first_is_refused(void)
{
	kernel.ignores_hints = true;
	grow_below(8192 * GIB);
}

int
main(int argc, [[maybe_unused]] char **argv)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(malloc_alone_leaves_placement_to_the_kernel, ""),
		POLICY_TEST(a_memory_policy_is_never_overridden, ""),
		POLICY_TEST(a_filtered_thread_makes_no_numa_call, ""),
		POLICY_TEST(the_machine_is_read_at_load_and_not_in_malloc, ""),
		POLICY_TEST(calloc_is_zero_where_purges_are_ignored, ""),
		POLICY_TEST(a_lost_registration_for_fences_is_made_again, ""),
		POLICY_TEST(hints_spare_the_stack_with_39_bits, ""),
		POLICY_TEST(hints_spare_the_stack_with_42_bits, ""),
		POLICY_TEST(hints_spare_an_unlimited_stack, ""),
		POLICY_TEST(hints_spare_the_stack_when_the_first_is_refused, ""),
		MOCKFS_TEST(nodes_come_from_the_kernel_or_in_a_sandbox_from_sysfs),
		MOCKFS_TEST(huge_pages_that_are_switched_off_are_noticed),
		MOCKFS_TEST(switches_are_read_at_load),
		cmocka_unit_test(synthetic_topologies_are_counted_as_hwloc_does),
	};

	if (argc > 1) {
		REQUIRE(errno == 0 && uma_ndomains() == 2 && !os_has_huge_pages());
		return EXIT_SUCCESS;
	}
	return RUN_TESTS(tests);
}
