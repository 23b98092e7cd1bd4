/*
 * keg_test.c: slab layout, page sources, reserves, and the flags that shape slabs.
 */
#include <uma/policy.h>

#include "keg/slab.h"
#include "support/zone.h"

#define NO_DUMP_FLAG " dd"

static void
m_novm_uses_only_slabs_that_exist(void)
{
	uma_zone_t zone = with_source(flagged_zone(64, 0));

	assert_null(uma_zalloc(zone, M_NOWAIT | M_NOVM));
	assert_int_equal(source.allocs, 0);
	uma_prealloc(zone, 1);
	assert_non_null(uma_zalloc(zone, M_NOWAIT | M_NOVM));
	assert_int_equal(source.allocs, 1);
}

static void
page_source_may_follow_preallocation(void)
{
	const size_t page = getauxval(AT_PAGESZ);
	uma_zone_t zone = flagged_zone(page, UMA_ZONE_NOBUCKET | UMA_ZONE_CONTIG);
	void *items[5];

	uma_prealloc(zone, 3);
	with_source(zone);
	assert_int_equal(allocate_all(zone, items, 5, M_NOWAIT | M_NOVM), 3);
	assert_int_equal(allocate_all(zone, items + 3, 2, M_NOWAIT), 2);
	assert_int_equal(source.allocs, 2);
	assert_int_equal(uma_item_domain(items[0]), 0);
	uma_zfree_batch(zone, items, 5);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(source.frees, 2);
	assert_int_equal(uma_zone_memory(zone), 0);
	assert_null(slab_in_pool(items[0]));
}

static void
reserve_serves_only_m_use_reserve(void)
{
	uma_zone_t zone = with_source(flagged_zone(getauxval(AT_PAGESZ), 0));
	void *items[5];

	uma_zone_reserve(zone, 4);
	uma_prealloc(zone, 4);
	source.refuses = true;
	assert_null(uma_zalloc(zone, M_NOWAIT));
	assert_int_equal(allocate_all(zone, items, 5, M_NOWAIT | M_USE_RESERVE), 4);
}

static void
drain_frees_preallocated_slabs_down_to_the_reserve(void)
{
	skip_with_larger_pages();
	for (int reserve = 0; reserve <= 10; reserve += 10) {
		uma_zone_t zone = flagged_zone(64, 0);

		uma_zone_reserve(zone, reserve);
		uma_prealloc(zone, 100);
		assert_int_equal(stats_of(zone).pages, 2);
		assert_int_equal(stats_of(zone).free, 126);
		assert_int_equal(stats_of(zone).used, 0);
		uma_reclaim(UMA_RECLAIM_DRAIN);
		assert_int_equal(stats_of(zone).pages, reserve != 0);
	}
}

static void
preallocated_slabs_outlast_idleness(void)
{
	uma_zone_t zone = flagged_zone(64, 0);

	uma_prealloc(zone, 5000);
	burst(zone, 5000);
	uma_clock_step(60000);
	assert_true(uma_zone_memory(zone) >= (size_t)5000 * 64);
}

static void
reserve_kva_limits_the_zone_to_whole_slabs_that_stay(void)
{
	skip_with_larger_pages();
	uma_zone_t zone = flagged_zone(64, 0);
	void *items[127];

	assert_int_equal(uma_zone_reserve_kva(zone, 100), 1);
	assert_int_equal(uma_zone_get_max(zone), 126);
	assert_int_equal(allocate_all(zone, items, 127, M_NOWAIT | M_ZERO), 126);
	free_each(zone, items, 126);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(stats_of(zone).pages, 2);
	uma_zdestroy(zone);
}

static void
slabs_waste_under_a_tenth(void)
{
	static const size_t sizes[] = { 8, 16, 64, 100, 128, 256, 512, 1024, 1500, 2048, 2200, 3000,
		4096, 5000, 9216, 65536 };

	skip_with_larger_pages();
	for (size_t i = 0; i < LENGTH(sizes); i++) {
		struct uma_zone_stats stats = stats_of(flagged_zone(sizes[i], 0));
		size_t slab_bytes = stats.ppera * getauxval(AT_PAGESZ);

		assert_in_range(
		    stats.ipers * ((sizes[i] + 7) / 8 * 8), slab_bytes * 9 / 10, slab_bytes);
	}
}

static size_t
stride_of(size_t size, int align, uint32_t flags)
{
	return stats_of(uma_zcreate("spaced", size, NULL, NULL, NULL, NULL, align, flags)).rsize;
}

static void
only_items_that_would_share_cache_sets_are_padded(void)
{
	struct uma_policy policy;

	uma_zone_get_policy(flagged_zone(8, 0), &policy);
	size_t padding = policy.stagger_items ? 64 : 0;

	assert_int_equal(stride_of(2048, UMA_ALIGN_PTR, 0), 2048 + padding);
	assert_int_equal(stride_of(9216, 63, 0), 9216 + padding);
	assert_int_equal(stride_of(2048, 2047, 0), 2048);
	assert_int_equal(stride_of(2048, UMA_ALIGN_PTR, UMA_ZONE_CONTIG), 2048);
	assert_int_equal(stride_of(1024, UMA_ALIGN_PTR, 0), 1024);
	assert_int_equal(stride_of(4096, UMA_ALIGN_PTR, 0), 4096);
	assert_int_equal(stride_of(2201, UMA_ALIGN_PTR, 0), 2208);
}

static void
contig_takes_the_smallest_slab(void)
{
	skip_with_larger_pages();
	assert_int_equal(stats_of(flagged_zone(2200, UMA_ZONE_CONTIG)).ppera, 1);
	assert_int_equal(stats_of(flagged_zone(5000, UMA_ZONE_CONTIG)).ppera, 2);
}

static void
cachespread_starts_items_on_every_line_of_a_page(void)
{
	skip_with_larger_pages();
	uma_zone_t zone = uma_zcreate(
	    "spread", 256, NULL, NULL, NULL, NULL, 63, UMA_ZONE_CACHESPREAD | UMA_ZONE_NOBUCKET);
	uint64_t lines = 0;

	for (unsigned i = 0; i < 64; i++)
		lines |= UINT64_C(1) << (uintptr_t)uma_zalloc(zone, M_WAITOK) % PAGE / 64;
	assert_int_equal(lines, UINT64_MAX);
	assert_int_equal(stats_of(zone).pages, 5);
}

static void
notouch_zone_works_on_inaccessible_memory(void)
{
	static const size_t sizes[] = { 8, 100, 5000, 3 * MIB };

	source.inaccessible = true;
	for (size_t i = 0; i < 2 * LENGTH(sizes); i++) {
		uma_zone_t zone = with_source(
		    flagged_zone(sizes[i / 2], UMA_ZONE_NOTOUCH | (i % 2 ? UMA_ZONE_NOTPAGE : 0)));

		burst(zone, sizes[i / 2] < MIB ? 3000 : 10);
		uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
		assert_int_equal(source.frees, source.allocs);
		uma_zdestroy(zone);
	}
	assert_int_not_equal(source.allocs, 0);
}

static void
per_cpu_item_has_a_zeroed_copy_for_each_cpu(void)
{
	assert_int_equal(uma_ncpus(), 5);
	for (unsigned round = 0; round < 2; round++) {
		long *item = uma_zalloc_pcpu(pcpu_zone_8, M_WAITOK | M_ZERO);

		for (unsigned cpu = 0; cpu < 5; cpu++) {
			assert_ptr_equal(
			    zpcpu_get_cpu(item, cpu), (char *)item + (size_t)cpu * PAGE);
			assert_int_equal((*zpcpu_get_cpu(item, cpu))++, 0);
		}
		assert_int_equal(*zpcpu_get(item), 1);
		uma_zfree_pcpu(pcpu_zone_8, item);
	}
	uma_zfree_pcpu(pcpu_zone_8, NULL);
	uma_zone_reclaim(pcpu_zone_8, UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(uma_zone_memory(pcpu_zone_8), 0);
}

static void
nodump_marks_slabs_only_while_the_zone_has_them(void)
{
	skip_if(IS_EMULATED());
	uma_zone_t zone = flagged_zone(64, UMA_ZONE_NODUMP);
	void *item = uma_zalloc(zone, M_WAITOK);

	assert_int_not_equal(flagged_bytes(NO_DUMP_FLAG, item), 0);
	uma_zfree(zone, item);
	uma_zdestroy(zone);
	assert_int_equal(flagged_bytes(NO_DUMP_FLAG, item), 0);
}

static void
vm_zone_makes_no_slab_for_its_buckets(void)
{
	uma_zone_t zone = flagged_zone(64, UMA_ZONE_VM);

	burst(zone, 10);
	assert_int_equal(stats_of(zone).cpu_items + zone_named("256 Bucket").pages, 0);
	burst(flagged_zone(64, 0), 1);
	burst(zone, 10);
	assert_int_not_equal(stats_of(zone).cpu_items, 0);
}

static void
every_flag_gives_a_zone_that_works(void)
{
	for (uint32_t flag = 1; flag <= UMA_ZONE_NOKASAN; flag *= 2) {
		if (flag == UMA_ZONE_SECONDARY || flag == UMA_ZONE_SMR)
			continue;
		uma_zone_t zone = flagged_zone(72, flag);

		burst(zone, 1000);
		assert_true(stats_of(zone).flags & flag);
		assert_int_equal(stats_of(zone).frees, 1000);
		uma_zdestroy(zone);
	}
}

static void
cache_alignment_can_be_set(void)
{
	assert_int_equal(UMA_ALIGN_CACHE, 63);
	uma_set_cache_align_mask(127);
	assert_int_equal(UMA_ALIGN_CACHE_AND_MASK(15), 127);
}

static void
only_an_items_own_offset_has_its_index(NO_STATE)
{
	static const size_t sizes[] = { 8, 24, 64, 1000, 2048, 4104, 3 * MIB + 8, GIB - 8, GIB };

	for (size_t i = 0; i < LENGTH(sizes); i++) {
		const struct keg_layout layout = keg_layout(&(struct keg_args){
		    .size = sizes[i], .align = 8, .least_slab_bytes = 64 * KIB });
		const size_t step = 1 + layout.slab_bytes / MIB;

		for (size_t index = 0; index < layout.slab_items; index++)
			assert_int_equal(slab_index(&layout, index * layout.stride), index);
		for (size_t offset = 1; offset <= layout.slab_bytes; offset += step) {
			REQUIRE(offset % layout.stride == 0 ||
			    slab_index(&layout, offset) >= layout.slab_items);
			REQUIRE(slab_index(&layout, -offset) >= layout.slab_items);
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(m_novm_uses_only_slabs_that_exist, DEFAULTS),
		POLICY_TEST(page_source_may_follow_preallocation, DEFAULTS),
		POLICY_TEST(page_source_may_follow_preallocation, FREEBSD),
		POLICY_TEST(page_source_may_follow_preallocation, "debug=on"),
		POLICY_TEST(reserve_serves_only_m_use_reserve, DEFAULTS),
		POLICY_TEST(reserve_serves_only_m_use_reserve, FREEBSD),
		POLICY_TEST(drain_frees_preallocated_slabs_down_to_the_reserve, FREEBSD),
		POLICY_TEST(preallocated_slabs_outlast_idleness, DEFAULTS),
		POLICY_TEST(reserve_kva_limits_the_zone_to_whole_slabs_that_stay, FREEBSD),
		POLICY_TEST(slabs_waste_under_a_tenth, DEFAULTS),
		POLICY_TEST(only_items_that_would_share_cache_sets_are_padded, DEFAULTS),
		POLICY_TEST(slabs_waste_under_a_tenth, FREEBSD),
		POLICY_TEST(only_items_that_would_share_cache_sets_are_padded, FREEBSD),
		POLICY_TEST(contig_takes_the_smallest_slab, DEFAULTS),
		POLICY_TEST(cachespread_starts_items_on_every_line_of_a_page, DEFAULTS),
		POLICY_TEST(notouch_zone_works_on_inaccessible_memory, DEFAULTS),
		POLICY_TEST(per_cpu_item_has_a_zeroed_copy_for_each_cpu, "cpus=5"),
		POLICY_TEST(nodump_marks_slabs_only_while_the_zone_has_them, DEFAULTS),
		POLICY_TEST(vm_zone_makes_no_slab_for_its_buckets, FREEBSD),
		POLICY_TEST(every_flag_gives_a_zone_that_works, DEFAULTS),
		POLICY_TEST(cache_alignment_can_be_set, DEFAULTS),
		cmocka_unit_test(only_an_items_own_offset_has_its_index),
	};

	return RUN_TESTS(tests);
}
