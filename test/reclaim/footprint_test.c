/*
 * footprint_test.c: what the kernel says that a program on libuma_malloc holds. Each test runs in a
 * child, and its bounds are far from both the right figure and the wrong one.
 */
#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "../../bench/held.h"
#include "support/block.h"
#include "support/heap.h"

#ifndef __GLIBC__
/* musl's headers have neither. */
#define M_TRIM_THRESHOLD (-1)
#define M_MMAP_MAX (-4)
int mallopt(int parameter, int value);
#endif

#define HEAP (128 * MIB)
#define SLACK (32 * MIB)
#define STACK_USED (8 * KIB)

static void *volatile kept; /* A block that stays until the test's process ends. */

static char *
filled(size_t size)
{
	char *block = malloc(size);

	assert_non_null(block);
	return memset(block, 1, size);
}

static size_t
held(void)
{
	skip_if(IS_EMULATED() || getenv("TEST_PROC") != NULL);
	return held_by(getpid()).bytes;
}

static void
make_stacks(size_t size, bool zeroed)
{
	const size_t before = held(), count = 2 * HEAP / size;

	for (size_t i = 0; i < count; i++) {
		char *stack = zeroed ? calloc(1, size) : malloc(size);

		memset(stack + size - STACK_USED, 1, STACK_USED);
	}
	assert_in_range(
	    held(), 0, before + count * (STACK_USED + (size_t)getpagesize()) + SLACK / 2);
}

static void
huge_pages_that_are_purged_in_part_are_freed(void)
{
	void *chain = chain_make(HEAP, 500);

	while (chain != NULL) {
		chain = *(void **)chain;
		chain_shorten(&chain, 2000);
	}
	uma_malloc_trim(0);
	assert_in_range(held(), 0, HEAP / 8);
	assert_in_range(heap_now().resident_bytes, 0, HEAP / 8);
}

static void
so_are_those_that_the_program_purges(void)
{
	char *blocks[HEAP / MIB];

	for (size_t i = 0; i < LENGTH(blocks); i++)
		blocks[i] = filled(MIB);
	for (size_t i = 0; i < LENGTH(blocks); i++)
		assert_int_equal(madvise(blocks[i], MIB / 4 * 3, MADV_DONTNEED), 0);
	assert_in_range(held(), 0, HEAP / 4 + SLACK / 2);
}

static void
dense_blocks_do_not_vouch_for_long_for_those_that_follow(void)
{
	for (size_t i = 0; i < HEAP / MIB; i++)
		filled(MIB);
	make_stacks(MIB, false);
	make_stacks(128 * KIB, false);
}

static void
sparse_blocks_do_not_get_the_rest_of_a_slabs_huge_page(void)
{
	const size_t count = 256;

	chain_make(16 * MIB, 256);
	for (size_t i = 0; i < count; i++) {
		chain_make(64 * KIB, 256);
		*(char *)malloc(MIB / 2) = 1;
	}
	assert_in_range(held(), 0, 16 * MIB + count * 64 * KIB + SLACK);
}

static void
nor_the_pages_that_another_kind_has_earned(void)
{
	for (unsigned round = 0; round < 4; round++)
		free(filled(HEAP));
	make_stacks(MIB, false);
}

static void
calloc_leaves_untouched_pages_alone(void)
{
	for (size_t size = 64 * KIB; size <= 4 * MIB; size *= 4)
		make_stacks(size, true);
}

static void
even_when_it_reuses_them(void)
{
	for (unsigned round = 0; round < 6; round++) {
		char *block = calloc(1, HEAP);

		assert_int_equal(block[HEAP / 2] | block[HEAP - 1], 0);
		block[HEAP / 2] = block[HEAP - 1] = 1;
		assert_in_range(held(), 0, SLACK);
		free(block);
	}
}

static char *
move_by_realloc(char *block, size_t size)
{
	const uintptr_t old = (uintptr_t)block;

	kept = filled(4 * MIB);
	block = realloc(block, size);
	assert_int_not_equal((uintptr_t)block, old);
	return block;
}

static void
realloc_holds_one_copy(void)
{
	static struct crowd crowd;

	crowd_gather(&crowd, 1, use_mixed_sizes, NULL);
	assert_true(block_is_filled(move_by_realloc(filled(HEAP), HEAP + MIB), HEAP, 1));
	held();
	assert_in_range(peak_rss_bytes(), HEAP, HEAP + SLACK);
}

static void
realloc_keeps_a_sparse_block_sparse(void)
{
	char *block = malloc(HEAP);

	block[0] = block[HEAP / 2] = block[HEAP - 1] = 7;
	kept = block = move_by_realloc(block, 2 * HEAP);
	assert_int_equal(block[0] + block[HEAP / 2] + block[HEAP - 1], 21);
	assert_in_range(held(), 0, SLACK);
}

static void
a_shrink_gives_the_tail_back(void)
{
	char *block = realloc(filled(HEAP), HEAP - HEAP / 16);

	assert_int_equal(malloc_usable_size(block), HEAP - HEAP / 16);
	kept = realloc(block, HEAP / 2);
	assert_non_null(kept);
	assert_in_range(held(), 0, HEAP / 2 + SLACK);
}

static void
advice_ends_with_its_block(void)
{
	static const struct {
		int advice;
		const char *flag;
	} kinds[] = { { MADV_DONTFORK, " dc" }, { MADV_WIPEONFORK, " wf" },
		{ MADV_DONTDUMP, " dd" }, { MADV_RANDOM, " rr" }, { MADV_HUGEPAGE, " hg" } };

	skip_if(IS_EMULATED());
	for (size_t i = 0; i < LENGTH(kinds); i++) {
		char *block = malloc(3 * MIB);
		const uintptr_t inside = (uintptr_t)block + MIB;

		if (madvise(block, 3 * MIB, kinds[i].advice) != 0)
			continue;
		assert_true(flagged_bytes(kinds[i].flag, block + MIB) > 0);
		free(block);
		assert_int_equal(flagged_bytes(kinds[i].flag, (void *)inside), 0);
	}
}

static void
so_do_its_guard_page_and_its_lock(void)
{
	const size_t page = (size_t)getpagesize();
	char *block = malloc(MIB);
	const uintptr_t old = (uintptr_t)block;

	assert_int_equal(mprotect(block, page, PROT_NONE), 0);
	mlock(block + page, page);
	free(block);
	kept = filled(MIB);
	assert_int_equal((uintptr_t)kept, old);
	assert_int_equal(flagged_bytes(" lo", (void *)(old + page)), 0);
}

static void
mallopt_holds_a_reserve_for_any_block(void)
{
	assert_int_equal(mallopt(M_TRIM_THRESHOLD, -1), 1);
	assert_int_equal(mallopt(M_MMAP_MAX, 0), 1);
	free(filled(HEAP));
	uma_clock_step(60000);
	const uint64_t resident = heap_now().resident_bytes;

	churn(HEAP / 2, 3 * MIB);
	churn(HEAP / 2, 100 * KIB);
	assert_in_range(heap_now().resident_bytes, HEAP, resident + MIB);
	assert_int_equal(heap_now().released_bytes, 0);
	assert_int_equal(mallopt(M_TRIM_THRESHOLD, 128 * KIB), 0);
	uma_clock_step(60000);
	assert_in_range(free_bytes(), 0, SLACK);
}

static void
frees_after_a_refusal_do_not_each_ask_again(void)
{
	const size_t limit = address_space_bytes() + 32 * MIB;
	void *chain = NULL;
	size_t blocks = 0;

	skip_if(IS_EMULATED());
	assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){ limit, limit }), 0);
	while (chain_add(&chain, 64))
		blocks++;
	const uint64_t mmaps = heap_now().mmaps;

	chain_free(chain);
	assert_true(blocks > 100000);
	assert_in_range(heap_now().mmaps - mmaps, 0, blocks / 100);
}

static void
frequent_trims_are_thinned_out_unless_there_is_much_to_gain(void)
{
	unsigned trims = 0;

	uma_clock_step(0);
	for (; trims < 100 && heap_now().cpu_purges == trims; trims++) {
		churn(256 * KIB, MIXED_SIZES);
		uma_malloc_trim(0);
	}
	assert_in_range(trims, 32, 34);
	churn(8 * MIB, MIB);
	assert_int_equal(uma_malloc_trim(0), 1);
	assert_int_equal(heap_now().pool_free_bytes, 0);
}

static void
free_twice(void *argument)
{
	const size_t *size_and_count = argument;
	void *chain = chain_make(size_and_count[0] * size_and_count[1], size_and_count[0]);
	void *last = chain;

	while (chain != NULL) {
		last = chain;
		chain = *(void **)chain;
		free(last);
	}
	free(last); /* NOLINT(clang-analyzer-unix.Malloc) */
}

/* The counts end on every side of a bucket's edge. */
static void
a_second_free_aborts(NO_STATE)
{
	static const size_t sizes[] = { 8, 200, 5000, 200 * KIB, MIB };

	for (size_t i = 0; i < LENGTH(sizes); i++)
		for (size_t count = 1; count <= (sizes[i] == 200 ? 40 : 3); count++)
			assert_child_ended(child_run(free_twice, (size_t[]){ sizes[i], count }),
			    SIGNAL_STATUS(SIGABRT), "already free");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CHILD_TEST(huge_pages_that_are_purged_in_part_are_freed),
		CHILD_TEST(so_are_those_that_the_program_purges),
		CHILD_TEST(dense_blocks_do_not_vouch_for_long_for_those_that_follow),
		CHILD_TEST(sparse_blocks_do_not_get_the_rest_of_a_slabs_huge_page),
		CHILD_TEST(nor_the_pages_that_another_kind_has_earned),
		CHILD_TEST(calloc_leaves_untouched_pages_alone),
		CHILD_TEST(even_when_it_reuses_them),
		CHILD_TEST(realloc_holds_one_copy),
		CHILD_TEST(realloc_keeps_a_sparse_block_sparse),
		CHILD_TEST(a_shrink_gives_the_tail_back),
		CHILD_TEST(advice_ends_with_its_block),
		CHILD_TEST(so_do_its_guard_page_and_its_lock),
		CHILD_TEST(mallopt_holds_a_reserve_for_any_block),
		CHILD_TEST(frees_after_a_refusal_do_not_each_ask_again),
		CHILD_TEST(frequent_trims_are_thinned_out_unless_there_is_much_to_gain),
		cmocka_unit_test(a_second_free_aborts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
