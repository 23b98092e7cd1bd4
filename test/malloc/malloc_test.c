/*
 * The contract of each call of the malloc family. Where the standards leave a choice, it is
 * glibc's.
 */
#include "support/block.h"
#include "support/test.h"
#include "support/thread.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/names.h"

#define MALLOC_ALIGN 16
#define UNTOUCHED_ERRNO EDOM
#define SIZE_LIMIT (4 * MIB)

/* Small sizes one by one, then steps short enough to meet every size class. */
#define NEXT_SIZE(size) ((size) + 1 + (size) / 16)

#define assert_fails(call, error)               \
	do {                                    \
		errno = 0;                      \
		assert_null(call);              \
		assert_int_equal(errno, error); \
	} while (0)

/* These tests make on purpose the calls that the analyser warns of. */
/* NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-optin.portability.UnixAPI) */

/* The first three would wrap around if rounded up; the last fits no address space. */
static const volatile size_t impossible_sizes[] = { SIZE_MAX, SIZE_MAX - 15, SIZE_MAX - 4096,
	(size_t)PTRDIFF_MAX + 1, PTRDIFF_MAX, (size_t)1 << 60 };
static const volatile size_t overflowing_factor = (size_t)1 << 32;

static size_t
page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static void *
checked(void *block, size_t align, size_t size)
{
	/* Or the compiler would take the alignment on trust. */
	volatile uintptr_t address = (uintptr_t)block;

	assert_non_null(block);
	assert_int_equal(address % align, 0);
	assert_int_equal(address % MALLOC_ALIGN, 0);
	assert_true(malloc_usable_size(block) >= size);
	return block;
}

static void *
filled(void *block, unsigned char byte)
{
	return memset(checked(block, 1, 0), byte, malloc_usable_size(block));
}

static void *
posix_memalign_block(size_t align, size_t size)
{
	void *block = NULL;

	assert_int_equal(posix_memalign(&block, align, size), 0);
	return block;
}

enum entry_point {
	BY_MALLOC,
	BY_CALLOC,
	BY_REALLOC,
	BY_REALLOCARRAY,
	BY_ALIGNED_ALLOC,
	BY_MEMALIGN,
	BY_VALLOC,
	BY_PVALLOC,
	BY_POSIX_MEMALIGN,
	ENTRY_POINTS
};

static void *
allocate(enum entry_point entry, size_t size)
{
	switch (entry) {
	case BY_MALLOC:
		return malloc(size);
	case BY_CALLOC:
		return calloc(size, 1);
	case BY_REALLOC:
		return realloc(NULL, size);
	case BY_REALLOCARRAY:
		return reallocarray(NULL, 1, size);
	case BY_ALIGNED_ALLOC:
		return aligned_alloc(64, size);
	case BY_MEMALIGN:
		return memalign(256, size);
	case BY_VALLOC:
		return valloc(size);
	case BY_PVALLOC:
		return pvalloc(size);
	default:
		return posix_memalign_block(32, size);
	}
}

static void
every_usable_byte_belongs_to_its_block_alone(NO_STATE)
{
	for (size_t size = 0; size <= SIZE_LIMIT; size = NEXT_SIZE(size)) {
		void *blocks[3];
		size_t usable[LENGTH(blocks)];

		for (size_t i = 0; i < LENGTH(blocks); i++) {
			blocks[i] = filled(checked(malloc(size), 1, size), (unsigned char)(i + 1));
			usable[i] = malloc_usable_size(blocks[i]);
		}
		for (size_t i = 0; i < LENGTH(blocks); i++) {
			assert_int_equal(malloc_usable_size(blocks[i]), usable[i]);
			assert_true(block_is_filled(blocks[i], usable[i], (unsigned char)(i + 1)));
			free(blocks[i]);
		}
	}
}

static void
size_zero_gives_a_unique_block(NO_STATE)
{
	void *blocks[2 * ENTRY_POINTS + 1];

	for (unsigned int i = 0; i < 2 * ENTRY_POINTS; i++)
		blocks[i] = checked(allocate(i / 2, 0), 1, 0);
	blocks[2 * ENTRY_POINTS] = checked(calloc(SIZE_LIMIT, 0), 1, 0);
	for (size_t i = 0; i < LENGTH(blocks); i++) {
		for (size_t j = i + 1; j < LENGTH(blocks); j++)
			assert_ptr_not_equal(blocks[i], blocks[j]);
		free(blocks[i]);
	}
}

static void
an_impossible_size_gives_enomem(NO_STATE)
{
	for (size_t i = 0; i < LENGTH(impossible_sizes); i++) {
		void *block = &block;

		for (enum entry_point entry = 0; entry < BY_POSIX_MEMALIGN; entry++)
			assert_fails(allocate(entry, impossible_sizes[i]), ENOMEM);
		assert_int_equal(posix_memalign(&block, 64, impossible_sizes[i]), ENOMEM);
		assert_ptr_equal(block, &block);
	}
}

static void
an_overflowing_product_gives_enomem(NO_STATE)
{
	assert_fails(calloc(overflowing_factor, overflowing_factor), ENOMEM);
	assert_fails(calloc(overflowing_factor + 1, overflowing_factor), ENOMEM);
	assert_fails(reallocarray(NULL, overflowing_factor, overflowing_factor), ENOMEM);
}

static void
success_leaves_errno_alone(NO_STATE)
{
	for (size_t size = 1; size <= 256 * MIB; size *= 4) {
		for (enum entry_point entry = 0; entry < ENTRY_POINTS; entry++) {
			errno = UNTOUCHED_ERRNO;
			free(checked(
			    realloc(checked(allocate(entry, size), 1, size), size / 2 + 1), 1, 1));
			assert_int_equal(errno, UNTOUCHED_ERRNO);
		}
	}
}

static void
null_is_freed_and_measured_harmlessly(NO_STATE)
{
	errno = UNTOUCHED_ERRNO;
	free(NULL);
	free_sized(NULL, 8);
	free_aligned_sized(NULL, 64, 64);
	assert_int_equal(malloc_usable_size(NULL), 0);
	assert_int_equal(errno, UNTOUCHED_ERRNO);
}

static void
calloc_clears_memory_that_was_used(NO_STATE)
{
	for (size_t size = 0; size <= SIZE_LIMIT; size = NEXT_SIZE(size)) {
		free(filled(malloc(size), 0xff));

		void *block = checked(calloc(1, size), 1, size);

		assert_true(block_is_filled(block, size, 0));
		free(block);
	}
}

/* The kernel refuses to purge locked pages, so they keep their bytes. */
static void
a_failed_purge_spoils_neither_errno_nor_calloc(NO_STATE)
{
	const size_t size = 4 * MIB;
	char *block = filled(malloc(size), 0xff);
	void *fresh[8];

	if (mlock(block + size / 2, page_size()) != 0)
		skip();
	errno = UNTOUCHED_ERRNO;
	free(block);
	assert_int_equal(errno, UNTOUCHED_ERRNO);
	malloc_trim(0);
	for (size_t i = 0; i < LENGTH(fresh); i++) {
		fresh[i] = checked(calloc(1, size), 1, size);
		assert_true(block_is_filled(fresh[i], size, 0));
	}
	munlockall();
	for (size_t i = 0; i < LENGTH(fresh); i++)
		free(fresh[i]);
}

static void
a_sparse_calloc_stays_out_of_the_resident_set(NO_STATE)
{
	size_t before = rss_bytes();
	char *block = checked(calloc(1, GIB), 1, GIB);

	assert_int_equal(block[0] | block[GIB - 1], 0);
	assert_in_range(rss_bytes(), 0, before + GIB / 8);
	free(block);
}

static void
realloc_keeps_every_usable_byte_that_fits(NO_STATE)
{
	static const size_t sizes[] = { 1, 24, 100, 5000, 70 * KIB, 300 * KIB, 3 * MIB + 1,
		40 * MIB };

	for (size_t from = 0; from < LENGTH(sizes); from++) {
		for (size_t to = 0; to < LENGTH(sizes); to++) {
			unsigned char byte = (unsigned char)(1 + from * LENGTH(sizes) + to);
			void *block =
			    filled(allocate((from + to) % ENTRY_POINTS, sizes[from]), byte);
			size_t usable = malloc_usable_size(block);

			block = checked(realloc(block, sizes[to]), 1, sizes[to]);
			assert_true(
			    block_is_filled(block, usable < sizes[to] ? usable : sizes[to], byte));
			free(block);
		}
	}
}

static void
growing_in_small_steps_copies_a_bounded_amount(NO_STATE)
{
	const size_t step = 4 * KIB, final_size = 64 * MIB;
	size_t moved_bytes = 0;
	char *block = NULL;
	void *neighbour = NULL;

	for (size_t size = 0; size < final_size; size += step) {
		uintptr_t old = (uintptr_t)block;

		block = checked(realloc(block, size + step), 1, size + step);
		block[size] = (char)(size / step);
		if ((uintptr_t)block != old) {
			moved_bytes += size;
			free(neighbour); /* One that may stand in the way of growth in place. */
			neighbour = malloc(size);
		}
	}
	for (size_t size = 0; size < final_size; size += step)
		assert_int_equal(block[size], (char)(size / step));
	/* A move at every step would come to 8192 times the final size. */
	assert_in_range(moved_bytes, 0, 64 * final_size);
	free(neighbour);
	free(block);
}

/* mremap refuses a range that is no longer one mapping. */
static void
realloc_grows_a_block_whose_flags_were_changed(NO_STATE)
{
	const size_t size = 64 * MIB;
	char *block = filled(valloc(size), 7);

	assert_int_equal(madvise(block + size / 2, page_size(), MADV_RANDOM), 0);
	block = checked(realloc(block, 4 * size), 1, 4 * size);
	assert_true(block_is_filled(block, size, 7));
	free(block);
}

static void
a_failed_realloc_leaves_the_block_intact(NO_STATE)
{
	for (size_t size = 16; size <= 16 * MIB; size *= 32) {
		void *volatile block = filled(malloc(size), 9);

		for (size_t i = 0; i < LENGTH(impossible_sizes); i++)
			assert_fails(realloc(block, impossible_sizes[i]), ENOMEM);
		assert_fails(reallocarray(block, overflowing_factor, overflowing_factor), ENOMEM);
		assert_true(block_is_filled(checked(block, 1, size), size, 9));
		free(block);
	}
}

static void
every_way_to_free_lets_the_memory_be_reused(NO_STATE)
{
	for (size_t size = 10000; size <= MIB; size *= 100) {
		size_t before = rss_bytes();

		errno = UNTOUCHED_ERRNO;
		for (size_t total = 0; total < 64 * MIB; total += size) {
			assert_null(realloc(filled(malloc(size), 1), 0));
			assert_null(reallocarray(filled(malloc(size), 1), 0, 8));
			free_sized(filled(malloc(size), 1), size);
			free_aligned_sized(filled(aligned_alloc(4096, size), 1), 4096, size);
		}
		assert_int_equal(errno, UNTOUCHED_ERRNO);
		assert_in_range(rss_bytes(), 0, before + 32 * MIB);
	}
}

static void
a_sized_free_takes_the_size_last_asked_for(NO_STATE)
{
	for (size_t size = 0; size <= SIZE_LIMIT; size = NEXT_SIZE(size)) {
		free_sized(
		    checked(realloc(malloc(size + size / 4 + 1), size + 1), 1, size), size + 1);
		free_aligned_sized(checked(aligned_alloc(128, size), 128, size), 128, size);
		/* A block sent to the wrong class would come back with the wrong size or place. */
		free(checked(malloc(size), 1, size));
		free(checked(aligned_alloc(128, size), 128, size));
	}
}

static void
every_power_of_two_is_a_valid_alignment(NO_STATE)
{
	for (size_t align = 1; align <= 64 * MIB; align *= 2) {
		const size_t sizes[] = { 0, 1, 100, align - 1, align, 3 * align + 1, 300 * KIB };

		for (size_t i = 0; i < LENGTH(sizes); i++) {
			char *blocks[] = { aligned_alloc(align, sizes[i]),
				memalign(align, sizes[i]),
				posix_memalign_block(
				    align < sizeof(void *) ? sizeof(void *) : align, sizes[i]) };

			for (size_t j = 0; j < LENGTH(blocks); j++) {
				size_t usable =
				    malloc_usable_size(checked(blocks[j], align, sizes[i]));

				blocks[j][0] = blocks[j][usable - 1] = 1;
				free(blocks[j]);
			}
		}
	}
}

static void
a_vast_alignment_is_served_or_gives_enomem(NO_STATE)
{
	for (size_t align = GIB; align != 0; align *= 2) {
		errno = 0;

		void *block = memalign(align, 1);

		if (block == NULL)
			assert_int_equal(errno, ENOMEM);
		else
			free(checked(block, align, 1));
	}
}

static void
posix_memalign_refuses_a_bad_alignment(NO_STATE)
{
	static const size_t aligns[] = { 0, 1, 2, 4, 12, 24, 48, 4097, SIZE_MAX };

	for (size_t i = 0; i < LENGTH(aligns); i++) {
		void *block = &block;

		assert_int_equal(posix_memalign(&block, aligns[i], 8), EINVAL);
		assert_ptr_equal(block, &block);
	}
}

/* As glibc does from 2.38. */
static void
aligned_alloc_refuses_a_bad_alignment(NO_STATE)
{
	static const volatile size_t aligns[] = { 0, 3, 12, 48, 4097, SIZE_MAX };

	for (size_t i = 0; i < LENGTH(aligns); i++)
		assert_fails(aligned_alloc(aligns[i], 96), EINVAL);
}

static void
memalign_rounds_its_alignment_up(NO_STATE)
{
	static const volatile size_t cases[][2] = { { 0, 16 }, { 3, 16 }, { 17, 32 }, { 48, 64 },
		{ 4097, 8192 } };
	static const volatile size_t too_large = SIZE_MAX / 2 + 2;

	for (size_t i = 0; i < LENGTH(cases); i++) {
		void *blocks[8];

		for (size_t j = 0; j < LENGTH(blocks); j++)
			blocks[j] = checked(memalign(cases[i][0], 40), cases[i][1], 40);
		for (size_t j = 0; j < LENGTH(blocks); j++)
			free(blocks[j]);
	}
	assert_fails(memalign(too_large, 1), EINVAL);
}

static void
valloc_aligns_to_a_page_and_pvalloc_fills_it(NO_STATE)
{
	const size_t page = page_size();

	for (size_t size = 0; size <= SIZE_LIMIT; size = NEXT_SIZE(size)) {
		void *first = checked(valloc(size), page, size);

		free(checked(pvalloc(size), page, (size + page - 1) / page * page));
		free(first);
	}
}

#define SHARED_SLOTS 512
#define TRADES 20000

static void *shared_slots[SHARED_SLOTS];

/* A traded block is filled with the low byte of its usable size in units of 16. */
static unsigned char
mark_of(void *block)
{
	return (unsigned char)(malloc_usable_size(block) / MALLOC_ALIGN);
}

static void *
trade_blocks(void *random)
{
	for (unsigned int i = 0; i < TRADES; i++) {
		size_t scale = random_below(random, i % 64 == 0 ? 21 : 13);
		size_t size = 1 + random_below(random, (size_t)1 << scale);
		void *block =
		    allocate((enum entry_point)random_below(random, BY_POSIX_MEMALIGN), size);

		REQUIRE(block != NULL && malloc_usable_size(block) >= size);
		memset(block, mark_of(block), malloc_usable_size(block));
		block = __atomic_exchange_n(
		    &shared_slots[random_below(random, SHARED_SLOTS)], block, __ATOMIC_ACQ_REL);
		if (block == NULL)
			continue;

		unsigned char mark = mark_of(block);

		REQUIRE(block_is_filled(block, malloc_usable_size(block), mark));
		if (i % 4 == 0)
			REQUIRE((block = realloc(block, size)) != NULL &&
			    block_is_filled(block, 1, mark));
		free(block);
		if (i % 4096 == 0)
			malloc_trim(0);
	}
	return NULL;
}

static void
any_thread_may_free_or_resize_any_block(NO_STATE)
{
	struct random seed = random_start(), randoms[4];
	pthread_t threads[LENGTH(randoms)];

	for (size_t i = 0; i < LENGTH(threads); i++) {
		randoms[i] = random_split(&seed);
		threads[i] = start_thread(trade_blocks, &randoms[i]);
	}
	for (size_t i = 0; i < LENGTH(threads); i++)
		join_thread(threads[i]);
	for (size_t i = 0; i < SHARED_SLOTS; i++)
		free(shared_slots[i]);
}

#define TRIM_BLOCKS 8192
#define TRIM_BLOCK_SIZE (8 * KIB)

/* The last block stays. */
static void
use_memory(void *arg)
{
	void **blocks = arg;

	for (size_t i = 0; i < TRIM_BLOCKS; i++) {
		REQUIRE((blocks[i] = malloc(TRIM_BLOCK_SIZE)) != NULL);
		memset(blocks[i], 1, TRIM_BLOCK_SIZE);
	}
	for (size_t i = 0; i < TRIM_BLOCKS - 1; i++)
		free(blocks[i]);
}

static void
malloc_trim_releases_what_a_blocked_thread_freed(NO_STATE)
{
	static void *blocks[TRIM_BLOCKS];
	struct crowd crowd;

	if (SANITIZER_HAS_SHADOW)
		skip();
	malloc_trim(0);

	size_t before = rss_bytes();

	crowd_gather(&crowd, 1, use_memory, blocks);

	int released = malloc_trim(0);
	size_t after = rss_bytes();

	crowd_dismiss(&crowd);
	free(blocks[TRIM_BLOCKS - 1]);
	assert_int_equal(released, 1);
	assert_in_range(after, 0, before + TRIM_BLOCKS * TRIM_BLOCK_SIZE / 8);
}

/* NOLINTEND(clang-analyzer-unix.Malloc, clang-analyzer-optin.portability.UnixAPI) */

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_usable_byte_belongs_to_its_block_alone),
		cmocka_unit_test(size_zero_gives_a_unique_block),
		cmocka_unit_test(an_impossible_size_gives_enomem),
		cmocka_unit_test(an_overflowing_product_gives_enomem),
		cmocka_unit_test(success_leaves_errno_alone),
		cmocka_unit_test(null_is_freed_and_measured_harmlessly),
		cmocka_unit_test(calloc_clears_memory_that_was_used),
		cmocka_unit_test(a_failed_purge_spoils_neither_errno_nor_calloc),
		cmocka_unit_test(a_sparse_calloc_stays_out_of_the_resident_set),
		cmocka_unit_test(realloc_keeps_every_usable_byte_that_fits),
		cmocka_unit_test(growing_in_small_steps_copies_a_bounded_amount),
		cmocka_unit_test(realloc_grows_a_block_whose_flags_were_changed),
		cmocka_unit_test(a_failed_realloc_leaves_the_block_intact),
		cmocka_unit_test(every_way_to_free_lets_the_memory_be_reused),
		cmocka_unit_test(a_sized_free_takes_the_size_last_asked_for),
		cmocka_unit_test(every_power_of_two_is_a_valid_alignment),
		cmocka_unit_test(a_vast_alignment_is_served_or_gives_enomem),
		cmocka_unit_test(posix_memalign_refuses_a_bad_alignment),
		cmocka_unit_test(aligned_alloc_refuses_a_bad_alignment),
		cmocka_unit_test(memalign_rounds_its_alignment_up),
		cmocka_unit_test(valloc_aligns_to_a_page_and_pvalloc_fills_it),
		cmocka_unit_test(any_thread_may_free_or_resize_any_block),
		cmocka_unit_test(malloc_trim_releases_what_a_blocked_thread_freed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
