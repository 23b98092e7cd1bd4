/*
 * policy_large_test.c: where blocks of more than a page come from, by zone_max and `large`.
 */
#include <uma/malloc.h>
#include <uma/pressure.h>

#include "support/policy.h"

#define MAPPINGS "policy=freebsd,large=mmap"
#define POOL "policy=freebsd,large=pool,zone_max=4K"
#define FULL_POOL POOL ",memory_limit=8M"
#define CYCLES 100
#define LARGEST_BYTES (128 * KIB)
#define SECTOR_BYTES 512

static void *
touched(size_t size)
{
	char *block = uma_malloc(size);

	assert_non_null(block);
	block[0] = block[size - 1] = 1;
	return block;
}

/* For each of CYCLES blocks after the first, there are that many mmaps and munmaps, and no more. */
static void
assert_mappings_for_each(size_t size, uint64_t mappings)
{
	uma_mfree(touched(size));
	struct uma_heap_stats before = heap_now();

	for (unsigned i = 0; i < CYCLES; i++)
		uma_mfree(touched(size));
	struct uma_heap_stats after = heap_now();

	assert_int_equal(after.munmaps - before.munmaps, CYCLES * mappings);
	/* A mapping may land where the page map has yet to be extended. */
	assert_in_range(after.mmaps - before.mmaps, CYCLES * mappings, (CYCLES + 2) * mappings);
	assert_int_equal(after.madvises, before.madvises);
	assert_int_equal(after.in_use_bytes, before.in_use_bytes);
}

static void
assert_zones_end_at(size_t size)
{
	assert_mappings_for_each(size, 0);
	assert_mappings_for_each(size + SECTOR_BYTES, 1);
	assert_mappings_for_each(LARGEST_BYTES, 1);
}

static void
zones_end_at_4k(void)
{
	assert_zones_end_at(4 * KIB);
}

static void
zones_end_at_8k(void)
{
	assert_zones_end_at(8 * KIB);
}

static void
zones_end_at_16k(void)
{
	assert_zones_end_at(16 * KIB);
}

static void
zones_end_at_32k(void)
{
	assert_zones_end_at(32 * KIB);
}

static void
no_size_needs_a_system_call(void)
{
	for (size_t size = SECTOR_BYTES; size <= LARGEST_BYTES; size += SECTOR_BYTES)
		assert_mappings_for_each(size, 0);
}

static void
pool_merges_freed_neighbours(void)
{
	void *blocks[16];

	for (size_t i = 0; i < LENGTH(blocks); i++)
		blocks[i] = touched(LARGEST_BYTES);
	uint64_t peak = heap_now().peak_resident_bytes;

	for (size_t i = 0; i < LENGTH(blocks); i++)
		uma_mfree(blocks[i * 7 % LENGTH(blocks)]);
	assert_ptr_equal(touched(LENGTH(blocks) * LARGEST_BYTES), blocks[0]);
	assert_int_equal(heap_now().peak_resident_bytes, peak);
}

static void
pool_splits_a_freed_block_for_smaller_ones(void)
{
	char *whole = touched(MIB);
	uintptr_t start = (uintptr_t)whole;

	uma_mfree(whole);
	for (size_t offset = 0; offset < MIB; offset += LARGEST_BYTES)
		assert_int_equal((uintptr_t)touched(LARGEST_BYTES), start + offset);
}

static void
reclaim_empties_the_pool(void)
{
	uma_mfree(touched(MIB));
	assert_true(heap_now().pool_free_bytes >= MIB);
	uma_reclaim(UMA_RECLAIM_DRAIN);
	assert_int_equal(heap_now().pool_free_bytes, 0);
	assert_true(heap_now().released_bytes >= MIB);
}

/* Returns the bytes that stay with four CPUs once each has used a block of 32 KiB. */
static uint64_t
stranded_bytes(void)
{
	for (unsigned i = 0; i < 4; i++) {
		take_turn(new_cpu());
		uma_mfree(touched(32 * KIB));
	}
	uma_reclaim(UMA_RECLAIM_DRAIN);
	return zone_named("malloc-32768").cpu_items * 32 * KIB;
}

static void
each_cpu_keeps_a_block_from_a_drain(void)
{
	assert_int_equal(stranded_bytes(), 4 * 32 * KIB);
}

static void
no_cpu_keeps_a_block(void)
{
	assert_int_equal(stranded_bytes(), 0);
	assert_int_equal(heap_now().large_bytes, 0);
}

static void
limit_refuses_blocks_until_some_are_freed(void)
{
	void *blocks[8 * MIB / LARGEST_BYTES];
	size_t count = 0;

	while (count < LENGTH(blocks) && (blocks[count] = uma_malloc(LARGEST_BYTES)) != NULL)
		count++;
	assert_in_range(count, LENGTH(blocks) * 7 / 8, LENGTH(blocks) - 1);
	/* No two of them are neighbours, so the room must be found elsewhere. */
	for (size_t i = 0; i < count; i += 2)
		uma_mfree(blocks[i]);
	uma_mfree(touched(2 * MIB));
	assert_true(heap_now().peak_resident_bytes <= 8 * MIB);
}

static void
count_call(void *calls, enum uma_pressure level)
{
	assert_int_equal(level, UMA_PRESSURE_HIGH);
	++*(size_t *)calls;
}

/* Fills 8 MiB, frees a block in every `stride`, and asks for four too large for the holes. */
static size_t
calls_with_holes(size_t stride)
{
	static size_t calls;
	void *blocks[8 * MIB / (32 * KIB)];
	size_t count = 0;

	while (count < LENGTH(blocks) && (blocks[count] = uma_malloc(32 * KIB)) != NULL)
		count++;
	for (size_t i = 1; i < count; i += stride)
		uma_mfree(blocks[i]);
	assert_int_equal(uma_lowmem_register(count_call, &calls), 0);
	for (unsigned i = 0; i < 4; i++)
		assert_non_null(uma_malloc(LARGEST_BYTES));
	return calls;
}

static void
callbacks_hear_of_every_other_trade(void)
{
	assert_int_equal(calls_with_holes(10), 2);
}

static void
callbacks_hear_of_no_trade(void)
{
	assert_int_equal(calls_with_holes(10), 0);
}

static void
callbacks_hear_of_no_trade_while_much_is_free(void)
{
	assert_int_equal(calls_with_holes(2), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(zones_end_at_4k, MAPPINGS ",zone_max=4K"),
		POLICY_TEST(zones_end_at_8k, MAPPINGS ",zone_max=8K"),
		POLICY_TEST(zones_end_at_16k, MAPPINGS ",zone_max=16K"),
		POLICY_TEST(zones_end_at_32k, MAPPINGS ",zone_max=32K"),
		POLICY_TEST(no_size_needs_a_system_call, POOL),
		POLICY_TEST(pool_merges_freed_neighbours, POOL),
		POLICY_TEST(pool_splits_a_freed_block_for_smaller_ones, POOL),
		POLICY_TEST(reclaim_empties_the_pool, POOL),
		POLICY_TEST(each_cpu_keeps_a_block_from_a_drain, MAPPINGS ",zone_max=32K"),
		POLICY_TEST(no_cpu_keeps_a_block, MAPPINGS ",zone_max=16K"),
		POLICY_TEST(no_cpu_keeps_a_block, POOL),
		POLICY_TEST(limit_refuses_blocks_until_some_are_freed, FULL_POOL),
		POLICY_TEST(limit_refuses_blocks_until_some_are_freed,
		    MAPPINGS ",zone_max=4K,memory_limit=8M"),
		POLICY_TEST(
		    callbacks_hear_of_every_other_trade, FULL_POOL ",pressure_fragments=on"),
		POLICY_TEST(callbacks_hear_of_no_trade, FULL_POOL),
		POLICY_TEST(callbacks_hear_of_no_trade_while_much_is_free,
		    FULL_POOL ",pressure_fragments=on"),
	};

	return RUN_TESTS(tests);
}
