/*
 * huge_test.c: where the heap asks for huge pages. It checks the advice that the kernel holds,
 * since whether a huge page is then to be had is up to the machine.
 */
#include <sys/prctl.h>
#include <uma/conf.h>
#include <unistd.h>

#include "support/heap.h"
#include "support/mockfs.h"

#define HEAP (64 * MIB)
#define HUGE_FLAG " hg"
#define NO_HUGE_FLAG " nh"

static size_t
huge_bytes(void)
{
	return flagged_bytes(HUGE_FLAG, NULL);
}

static void
a_small_heap_refuses_them(void)
{
	assert_true(flagged_bytes(NO_HUGE_FLAG, chain_make(MIB, 256)) > 0);
	assert_int_equal(huge_bytes(), 0);
}

static void
slabs_ask_for_them(void)
{
	chain_make(HEAP, 256);
	assert_in_range(huge_bytes(), HEAP * 3 / 4, heap_now().resident_bytes);
}

static void
large_blocks_that_get_filled_ask_for_them(void)
{
	chain_make(HEAP, 4 * MIB);
	assert_in_range(huge_bytes(), HEAP / 2, heap_now().resident_bytes);
}

static void
blocks_that_are_hardly_touched_stay_small(void)
{
	for (size_t size = 128 * KIB; size <= 32 * MIB; size *= 4) {
		for (size_t bytes = 0; bytes < 2 * HEAP; bytes += size)
			*(volatile char *)uma_malloc(size) = 1;
	}
	assert_in_range(huge_bytes(), 0, 4 * MIB);
	assert_true(rss_is_within(12 * MIB));
}

static void
most_of_a_heap_of_mixed_sizes_asks_for_them(void)
{
	for (size_t size = 5 * KIB; heap_now().in_use_bytes < 2 * HEAP;
	    size = size < MIB ? size + size / 3 : 5 * KIB)
		chain_make(size, size);
	assert_in_range(heap_now().resident_bytes - huge_bytes(), 0, 2 * HEAP / 3);
}

/* Each round leaves one block in every region that it used. */
static void
passing_holes_by_wastes_few_addresses(void)
{
	for (size_t round = 0; round < 8; round++) {
		for (void *chain = chain_make(HEAP, 256); chain != NULL;) {
			chain = *(void **)chain;
			chain_shorten(&chain, 2 * MIB / 256);
		}
		uma_malloc_trim(0);
	}
	assert_in_range(heap_now().mapped_bytes, HEAP, 2 * HEAP);
}

static void
allocate_and_touch_nothing(void *unused)
{
	(void)unused;
	assert_non_null(uma_malloc(4 * HEAP));
}

static void
a_thread_that_has_yet_to_fill_its_block_stops_no_other(void)
{
	struct crowd crowd;

	uma_mfree(chain_make(6 * MIB, 6 * MIB)); /* A sample, found filled. */
	uma_malloc_trim(0);
	crowd_gather(&crowd, 1, allocate_and_touch_nothing, NULL);
	char *block = uma_malloc(6 * MIB);

	/* One of its regions may have a cold window. */
	assert_true(
	    flagged_bytes(HUGE_FLAG, block + 2 * MIB) + flagged_bytes(HUGE_FLAG, block + 4 * MIB) >
	    0);
	crowd_dismiss(&crowd);
}

static void
growth_splits_none_for_a_few_free_pages(void)
{
	void *pins[HEAP / (2 * MIB)];

	for (size_t i = 0; i < LENGTH(pins); i++) {
		pins[i] = chain_make(300 * KIB, 300 * KIB);
		chain_make(2 * MIB, MIB);
	}
	for (size_t i = 0; i < LENGTH(pins); i++)
		uma_mfree(pins[i]);
	chain_make(HEAP / 4, MIB);
	assert_int_equal(heap_now().released_bytes, 0);
}

static void
nothing_asks_for_them(void)
{
	chain_make(HEAP, 256);
	assert_int_equal(huge_bytes(), 0);
}

static void
a_program_that_disabled_them_is_obeyed(void)
{
	assert_int_equal(prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L), 0);
	nothing_asks_for_them();
}

/* Or else khugepaged would fill each region again around its one live block. */
static void
regions_with_purged_pages_refuse_them(void)
{
	void *chain = chain_make(HEAP, 256), *survivor = NULL;

	while (chain != NULL) {
		survivor = chain;
		chain = *(void **)survivor;
		chain_shorten(&chain, MIB / 256);
	}
	assert_true(huge_bytes() > HEAP / 4);
	uma_clock_step(10000);
	assert_int_equal(huge_bytes(), 0);
	assert_true(flagged_bytes(NO_HUGE_FLAG, survivor) > 0);
	assert_true(rss_is_within(HEAP / 8));
}

static size_t
huge_growth_with_room(const struct mockfs *fs, size_t room)
{
	mockfs_memory_v2(fs, MOCKFS_V2 "/app",
	    (struct mockfs_memory){ .limit = 64 * GIB, .anon = 64 * GIB - room });
	uma_clock_step(2000);
	size_t before = huge_bytes();

	chain_make(HEAP / 2, 256);
	return huge_bytes() > before ? huge_bytes() - before : 0;
}

static void
high_pressure_stops_the_asking_until_it_ends(void)
{
	struct mockfs *fs = mockfs_create();

	assert_int_equal(chdir(fs->root), 0);
	mockfs_join_v2(fs, "/app");
	assert_int_equal(huge_growth_with_room(fs, 3 * GIB), 0);
	assert_true(huge_growth_with_room(fs, 32 * GIB) > HEAP / 4);
	assert_int_equal(uma_conf_set("pressure_no_huge=off,pressure_release=off", NULL), 0);
	assert_true(huge_growth_with_room(fs, 3 * GIB) > HEAP / 4);
	mockfs_destroy(fs);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(a_small_heap_refuses_them, ""),
		POLICY_TEST(slabs_ask_for_them, ""),
		POLICY_TEST(large_blocks_that_get_filled_ask_for_them, ""),
		POLICY_TEST(blocks_that_are_hardly_touched_stay_small, ""),
		POLICY_TEST(most_of_a_heap_of_mixed_sizes_asks_for_them, ""),
		POLICY_TEST(passing_holes_by_wastes_few_addresses, ""),
		POLICY_TEST(a_thread_that_has_yet_to_fill_its_block_stops_no_other, ""),
		POLICY_TEST(growth_splits_none_for_a_few_free_pages, ""),
		POLICY_TEST(nothing_asks_for_them, "huge_pages=off"),
		POLICY_TEST(a_program_that_disabled_them_is_obeyed, ""),
		POLICY_TEST(regions_with_purged_pages_refuse_them, "keep_free=1G"),
		POLICY_TEST(high_pressure_stops_the_asking_until_it_ends, MOCKED),
	};

	if (access("/sys/kernel/mm/transparent_hugepage", F_OK) != 0 || getpagesize() != 4 * KIB ||
	    prctl(PR_GET_THP_DISABLE, 0L, 0L, 0L, 0L) == 1 || IS_EMULATED()) {
		puts("This system takes no advice on huge pages of 2 MiB");
		return SKIPPED_STATUS;
	}
	return RUN_TESTS(tests);
}
