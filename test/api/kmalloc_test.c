/*
 * kmalloc_test.c: malloc types.
 */
#include <uma/kmalloc.h>

#include "support/zone.h"

static UMA_MALLOC_DEFINE(M_TEST, "test", "blocks of this test");

static struct uma_type_stats
type_named(const char *name)
{
	struct uma_snapshot *snapshot = uma_snapshot_take();
	struct uma_type_stats stats = {};

	assert_non_null(snapshot);
	for (size_t i = 0; i < snapshot->type_count; i++)
		if (strcmp(snapshot->types[i].name, name) == 0)
			stats = snapshot->types[i];
	uma_snapshot_free(snapshot);
	return stats;
}

static void
type_is_charged_each_blocks_usable_size(void)
{
	static const size_t sizes[] = { 0, 17, 257, 385, 65536, 65537, 3 * MIB };
	void *blocks[LENGTH(sizes)];
	size_t total = 0;

	for (size_t i = 0; i < LENGTH(sizes); i++) {
		blocks[i] = uma_kmalloc(sizes[i], M_TEST, M_WAITOK);
		size_t usable = uma_kmalloc_usable_size(blocks[i]);

		assert_in_range(usable, sizes[i], sizes[i] + sizes[i] / 4 + 16);
		assert_int_equal(uma_kmalloc_size(sizes[i]), sizes[i] < MIB ? usable : 0);
		total += usable;
	}
	uma_kfree(uma_kmalloc(100, UMA_M_TEMP, M_NOWAIT), UMA_M_TEMP);
	assert_int_equal(type_named("test").bytes, total);
	assert_int_equal(type_named("test").in_use, LENGTH(sizes));
	take_turn(new_cpu());
	for (size_t i = 0; i < LENGTH(sizes); i++)
		uma_kfree(blocks[i], M_TEST);
	assert_int_equal(type_named("test").bytes + type_named("test").in_use, 0);
	assert_int_equal(type_named("test").requests, LENGTH(sizes));
	assert_int_equal(type_named("temp").requests, 1);
}

static void
realloc_stays_put_while_little_of_the_block_is_spare(void)
{
	void *block = memset(uma_kmalloc(128, M_TEST, M_WAITOK), 3, 128);

	assert_ptr_equal(uma_krealloc(block, 100, M_TEST, M_WAITOK), block);
	void *moved = uma_krealloc(block, 64, M_TEST, M_WAITOK);

	assert_ptr_not_equal(moved, block);
	assert_true(block_is_filled(moved, 64, 3));
	assert_int_equal(type_named("test").bytes, 64);
}

static void
failed_realloc_keeps_the_block_and_reallocf_frees_it(void)
{
	void *block = uma_kmalloc(128, M_TEST, M_WAITOK);

	assert_null(uma_krealloc(block, SIZE_MAX / 2, M_TEST, M_NOWAIT));
	assert_int_equal(type_named("test").in_use, 1);
	assert_null(uma_kreallocf(block, SIZE_MAX / 2, M_TEST, M_NOWAIT));
	assert_int_equal(type_named("test").in_use, 0);
}

static void
m_zero_clears_blocks_of_any_size_and_alignment(void)
{
	for (size_t size = 1; size < 4 * MIB; size = size * 3 + 1) {
		for (size_t align = 1; align <= MIB; align *= 16) {
			void *block = uma_kmalloc_aligned(size, align, M_TEST, M_WAITOK | M_ZERO);

			assert_int_equal((uintptr_t)block % align, 0);
			assert_true(block_is_filled(block, size, 0));
			uma_kfree(memset(block, 1, size), M_TEST);
		}
	}
}

static void
kzfree_wipes_the_block(void)
{
	void *block = memset(uma_kmallocarray(8, 16, M_TEST, M_WAITOK), 1, 128);

	uma_kzfree(block, M_TEST);
	assert_ptr_equal(uma_kmalloc(128, M_TEST, M_WAITOK), block);
	assert_true(block_is_filled(block, 128, 0));
}

static void
leak_a_block(void *type)
{
	uma_kmalloc(32, type, M_WAITOK);
	uma_malloc_type_destroy(type);
}

static void
destroyed_type_reports_its_leaks(NO_STATE)
{
	assert_child_succeeds(leak_a_block, M_TEST,
	    "memory type test leaked memory on destroy (1 allocations, 32 bytes leaked)");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(type_is_charged_each_blocks_usable_size, DEFAULTS),
		POLICY_TEST(realloc_stays_put_while_little_of_the_block_is_spare, DEFAULTS),
		POLICY_TEST(failed_realloc_keeps_the_block_and_reallocf_frees_it, DEFAULTS),
		POLICY_TEST(m_zero_clears_blocks_of_any_size_and_alignment, DEFAULTS),
		POLICY_TEST(kzfree_wipes_the_block, DEFAULTS),
		cmocka_unit_test(destroyed_type_reports_its_leaks),
	};

	return RUN_TESTS(tests);
}
