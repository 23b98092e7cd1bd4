/*
 * kernel_test.c: policy=freebsd against FreeBSD 13.0. The figures are what its unmodified
 * uma_core.c gave on amd64, with one thread playing nine CPUs, one domain and no contention.
 */
#include <uma/pressure.h>

#include "support/policy.h"
#include "support/zone.h"

#define KERNEL "policy=freebsd,cpus=9"
#define READERS 8
#define DEPTH 4
#define REQUEST_PAGES 256

#define assert_near(value, kernel) \
	assert_in_range(value, (kernel) - (kernel) / 20, (kernel) + (kernel) / 20)

static uma_vcpu_t cpus[READERS + 1];
static uint64_t source_calls;

static void
make_cpus(void)
{
	skip_with_larger_pages();
	skip_without_membarrier();
	for (size_t i = 0; i < LENGTH(cpus); i++)
		cpus[i] = new_cpu();
}

/* Of zones and kegs. The kernel's slab headers have a keg too; here they have the records' lock. */
static uint64_t
locks_taken(void)
{
	struct uma_snapshot *now = uma_snapshot_take();

	assert_non_null(now);
	uint64_t locks = now->heap.meta_lock.acquisitions;

	for (const struct uma_zone_stats *zone = now->zones; zone < now->zones + now->zone_count;
	    zone++)
		locks += zone->zone_lock.acquisitions +
		    (zone->flags & UMA_ZONE_SECONDARY ? 0 : zone->keg_lock.acquisitions);
	uma_snapshot_free(now);
	return locks;
}

static void
slabs_and_first_buckets(void)
{
	/* Bytes in an item; pages and items in a slab; items in a bucket. */
	static const uint32_t kernel[][4] = { { 88, 1, 46, 126 }, { 168, 1, 24, 62 },
		{ 448, 1, 9, 30 }, { 488, 1, 8, 30 }, { 640, 1, 6, 16 }, { 832, 2, 9, 16 },
		{ 1024, 1, 4, 16 }, { 1152, 2, 7, 8 }, { 1360, 1, 3, 8 }, { 1500, 2, 5, 8 },
		{ 1792, 4, 9, 8 }, { 2048, 1, 2, 8 }, { 2560, 2, 3, 4 }, { 3072, 3, 4, 4 },
		{ 5120, 4, 3, 1 }, { 9216, 5, 2, 1 }, { 10240, 5, 2, 1 } };

	skip_with_larger_pages();
	for (size_t i = 0; i < LENGTH(kernel); i++) {
		uma_zone_t zone = flagged_zone(kernel[i][0], 0);

		uma_prealloc(zone, 1);
		assert_int_equal(uma_zone_memory(zone), kernel[i][1] * PAGE);
		assert_int_equal(stats_of(zone).free, kernel[i][2]);
		assert_int_equal(stats_of(zone).bucket_size, kernel[i][3]);
	}
}

/* Returns the locks taken. */
static uint64_t
play_reads(uma_zone_t zone, int flags)
{
	static void *requests[READERS][DEPTH][REQUEST_PAGES];
	unsigned short seed[3] = {};

	for (size_t i = 0; i < LENGTH(cpus); i++) {
		uma_vcpu_bind(cpus[i]);
		assert_non_null(uma_zalloc(flagged_zone(128, 0), M_WAITOK));
	}
	const uint64_t before = locks_taken();

	for (size_t turn = 0; turn < (size_t)160 * READERS; turn++) {
		void **pages = requests[turn % READERS][nrand48(seed) % DEPTH];

		uma_vcpu_bind(cpus[READERS]);
		if (*pages != NULL)
			free_each(zone, pages, REQUEST_PAGES);
		uma_vcpu_bind(cpus[turn % READERS]);
		allocate_each(zone, pages, REQUEST_PAGES, flags);
	}
	return locks_taken() - before;
}

static int
import_tokens(void *arg, void **store, int count, int domain, int flags)
{
	static uintptr_t token;

	(void)arg, (void)domain, (void)flags;
	source_calls++;
	for (int i = 0; i < count; i++)
		store[i] = (void *)(token += PAGE);
	return count;
}

static void
release_tokens(void *arg, void **store, int count)
{
	(void)arg, (void)store, (void)count;
	source_calls++;
}

static void
reads_from_a_page_cache(void)
{
	make_cpus();
	uma_zone_t zone = uma_zcache_create("pages", PAGE, NULL, NULL, NULL, NULL, import_tokens,
	    release_tokens, NULL, UMA_ZONE_VM);

	uma_zone_set_maxcache(zone, 9 * 504);
	const uint64_t locks = play_reads(zone, M_NOWAIT | M_NOVM);

	assert_int_equal(stats_of(zone).bucket_size, 126);
	assert_near(zone_named("128 Bucket").fails, 638220);
	assert_near(source_calls, 321716);
	assert_near(locks, 2552887);
}

static void
reads_from_a_secondary_zone(void)
{
	make_cpus();
	uma_zone_t zone = uma_zsecond_create(
	    "pages", NULL, NULL, NULL, NULL, flagged_zone(PAGE, UMA_ZONE_CONTIG));

	uma_zone_set_max(zone, 25600);
	const uint64_t locks = play_reads(zone, M_NOWAIT);

	assert_int_equal(stats_of(zone).bucket_size, 254);
	assert_near(locks, 32109);
}

/* The zones of mbuf_init(), and the calls of m_getjcl(). */
static void
mbufs_with_pages(void)
{
	make_cpus();
	uma_zone_t mbufs = uma_zcreate(
	    "mbuf", 256, NULL, NULL, NULL, NULL, 255, UMA_ZONE_CONTIG | UMA_ZONE_MAXBUCKET);
	uma_zone_t clusters = flagged_zone(2048, UMA_ZONE_CONTIG);
	uma_zone_t pages = flagged_zone(PAGE, UMA_ZONE_CONTIG);
	void *held[2][REQUEST_PAGES];

	uma_zone_set_max(mbufs, 1000000);
	uma_zone_set_max(clusters, 250000);
	uma_zone_set_max(pages, 250000);
	assert_int_equal(stats_of(clusters).bucket_size, 254);
	assert_int_equal(stats_of(pages).bucket_size, 254);
	const uint64_t before = locks_taken();

	for (size_t round = 0; round < 400; round++) {
		uma_vcpu_bind(cpus[round % READERS]);
		for (size_t i = 0; i < REQUEST_PAGES; i++) {
			allocate_each(mbufs, &held[0][i], 1, M_NOWAIT);
			allocate_each(pages, &held[1][i], 1, M_NOWAIT);
		}
		uma_vcpu_bind(cpus[READERS]);
		for (size_t i = 0; i < REQUEST_PAGES; i++) {
			uma_zfree(pages, held[1][i]);
			uma_zfree(mbufs, held[0][i]);
		}
	}
	const uint64_t locks = locks_taken() - before;

	assert_near(locks, 5880);
}

static void
a_limit_strands_items_on_other_cpus_until_someone_would_sleep(void)
{
	static void *items[4096];
	uma_zone_t zone = flagged_zone(256, 0);

	make_cpus();
	uma_zone_set_max(zone, LENGTH(items));
	for (size_t i = 1; i < LENGTH(cpus); i++) {
		uma_vcpu_bind(cpus[i]);
		burst(zone, 1);
	}
	uma_vcpu_bind(cpus[0]);
	assert_int_equal(allocate_all(zone, items, LENGTH(items), M_NOWAIT), 3976);
	/* Here the kernel would sleep. */
	assert_non_null(uma_zalloc(zone, M_WAITOK));
}

static void
only_a_purge_halves_buckets(void)
{
	uma_zone_t zone = flagged_zone(PAGE, 0);

	uma_zone_set_maxcache(zone, 9 * 4 * 103);
	burst(zone, 1);
	uma_pressure_apply(UMA_PRESSURE_HIGH);
	assert_int_equal(stats_of(zone).bucket_size, 102);
	uma_pressure_apply(UMA_PRESSURE_CRITICAL);
	assert_int_equal(stats_of(zone).bucket_size, (102 + 2) / 2 - 1);
}

static size_t
cached_after_a_burst(void)
{
	uma_zone_t zone = flagged_zone(64, 0);

	burst(zone, 1);
	return stats_of(zone).free - stats_of(zone).keg_items;
}

static void
low_memory_disables_buckets(void)
{
	static void *items[16 * MIB / PAGE];
	uma_zone_t zone = flagged_zone(PAGE, UMA_ZONE_NOBUCKET);

	skip_with_larger_pages();
	assert_true(cached_after_a_burst() > 0);
	size_t count = allocate_all(zone, items, LENGTH(items), M_NOWAIT);

	/* Room for a few slabs, which is still critical. */
	free_each(zone, items + count - 32, 32);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN);
	assert_int_equal(cached_after_a_burst(), 0);
	free_each(zone, items, count - 32);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN);
	uma_clock_step(20000);
	assert_true(cached_after_a_burst() > 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(slabs_and_first_buckets, KERNEL),
		POLICY_TEST(reads_from_a_page_cache, KERNEL),
		POLICY_TEST(reads_from_a_secondary_zone, KERNEL),
		POLICY_TEST(mbufs_with_pages, KERNEL),
		POLICY_TEST(a_limit_strands_items_on_other_cpus_until_someone_would_sleep, KERNEL),
		POLICY_TEST(only_a_purge_halves_buckets, KERNEL),
		POLICY_TEST(low_memory_disables_buckets, KERNEL ",memory_limit=16M"),
	};

	return RUN_TESTS(tests);
}
