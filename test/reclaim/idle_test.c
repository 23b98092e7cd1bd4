/*
 * idle_test.c: memory that nobody uses goes back, and memory that somebody uses does not.
 */
#include "os/clock.h"
#include "support/heap.h"
#include "vcpu/vcpu.h"

#define KEEP_FREE (32 * MIB)
#define PROMISED_MS 10000
#define LARGE MIB

static struct crowd crowd;

static void
blocked_threads_lose_their_caches_within_ten_seconds(void)
{
	skip_without_membarrier();
	crowd_gather(&crowd, 32, use_mixed_sizes, NULL);
	assert_true(heap_now().cpu_cache_bytes > MIB);
	uma_clock_step(PROMISED_MS);
	assert_int_equal(free_bytes(), 0);
	assert_true(rss_is_within(heap_now().resident_bytes));
	crowd_dismiss(&crowd);
}

static int
init_nothing(void *item, int size, int flags)
{
	(void)item, (void)size, (void)flags;
	return 0;
}

static void
zone_with_an_init_loses_its_slabs_within_ten_seconds(void)
{
	static void *items[4096];
	uma_zone_t zone = uma_zcreate("kept", KIB, NULL, NULL, init_nothing, NULL, 0, 0);

	allocate_each(zone, items, LENGTH(items), M_WAITOK);
	free_each(zone, items, LENGTH(items));
	assert_true(zone_named("kept").free >= LENGTH(items));
	uma_clock_step(PROMISED_MS);
	assert_int_equal(zone_named("kept").pages, 0);
	assert_int_equal(heap_now().pool_free_bytes, 0);
}

static void
busy_zones_keep_their_working_set(void)
{
	uint64_t faulted_bytes = 0;

	for (unsigned second = 0; second < 40; second++) {
		if (second == 10)
			faulted_bytes = heap_now().released_bytes + heap_now().resident_bytes;
		churn(8 * MIB, 256);
		churn(8 * MIB, LARGE);
		uma_clock_step(1000);
	}
	faulted_bytes = heap_now().released_bytes + heap_now().resident_bytes - faulted_bytes;
	/* Of 480 MiB allocated. */
	assert_in_range(faulted_bytes, 0, 4 * MIB);
}

static void
free_and_check_all_the_way(size_t size, size_t bound)
{
	void *chain = chain_make(4 * KEEP_FREE, size);

	while (chain != NULL) {
		chain_shorten(&chain, size == MIXED_SIZES ? 200 : MIB / size);
		assert_in_range(free_bytes(), 0, bound);
	}
	assert_true(rss_is_within(bound));
}

static void
one_thread_keeps_32m_of_small_blocks(void)
{
	free_and_check_all_the_way(128, KEEP_FREE);
}

static void
one_thread_keeps_32m_of_mixed_blocks(void)
{
	free_and_check_all_the_way(MIXED_SIZES, KEEP_FREE);
}

static void
one_thread_keeps_32m_of_large_blocks(void)
{
	free_and_check_all_the_way(LARGE, KEEP_FREE);
	assert_true(free_bytes() > KEEP_FREE / 2);
}

static void
keep_free_moves_the_bound(void)
{
	free_and_check_all_the_way(MIXED_SIZES, 4 * MIB);
}

static void
earn_a_surplus(void)
{
	for (unsigned round = 0; round < 2; round++) {
		churn(3 * KEEP_FREE, LARGE);
		assert_in_range(free_bytes(), 0, KEEP_FREE);
	}
	churn(3 * KEEP_FREE, LARGE);
	assert_true(free_bytes() > 2 * KEEP_FREE);
	/* Small pages among them are exchanged for huge ones. */
	for (unsigned round = 0; round < 2; round++)
		churn(3 * KEEP_FREE, LARGE);
	assert_true(free_bytes() >= 3 * KEEP_FREE);
}

static void
pages_that_were_faulted_back_in_twice_are_kept(void)
{
	earn_a_surplus();
	uint64_t released = heap_now().released_bytes;

	churn(3 * KEEP_FREE, LARGE);
	assert_int_equal(heap_now().released_bytes, released);
}

/* Unlike uma_clock_step(), clock_step() does no periodic work: the process only sleeps. */
static void
reuse_after_a_pause_earns_nothing(void)
{
	for (unsigned round = 0; round < 5; round++) {
		churn(3 * KEEP_FREE, LARGE);
		assert_in_range(free_bytes(), 0, KEEP_FREE);
		clock_step(2500);
	}
}

static void
the_surplus_is_the_kernels_to_take(void)
{
	earn_a_surplus();
	assert_in_range(pool_totals().lazy_bytes, free_bytes() - KEEP_FREE, free_bytes());
	assert_true(IS_EMULATED() || lazy_bytes() >= pool_totals().lazy_bytes - MIB);
}

/* Each call of the heartbeat would stay on the fast path. */
static void
the_surplus_ends_within_ten_seconds_of_small_calls(void)
{
	churn(64, 64);
	earn_a_surplus();
	for (unsigned ms = 0; ms < PROMISED_MS; ms += 100) {
		churn(64, 64);
		clock_step(100);
	}
	assert_in_range(free_bytes(), 0, KEEP_FREE);
	assert_true(rss_is_within(KEEP_FREE));
}

static void
after_a_sleep_one_call_ends_it(void)
{
	churn(64, 64);
	earn_a_surplus();
	clock_step(PROMISED_MS);
	assert_non_null(uma_malloc(64));
	assert_in_range(free_bytes(), 0, KEEP_FREE);
}

static void
many_small_calls_end_it_and_go_back_to_the_fast_path(void)
{
	earn_a_surplus();
	for (unsigned i = 0; i < 100000; i++)
		churn(64, 64);
	assert_in_range(free_bytes(), 0, KEEP_FREE);
	assert_int_equal(vcpu_current()->oneway_calls, 0);
}

static void
growth_that_cannot_use_the_surplus_ends_it(void)
{
	earn_a_surplus();
	assert_non_null(uma_malloc(8 * KEEP_FREE));
	assert_in_range(free_bytes(), 0, KEEP_FREE);
}

static void
memory_freed_in_one_size_serves_the_next(void)
{
	for (size_t size = 64; size <= LARGE; size *= 4)
		churn(64 * MIB, size);
	assert_in_range(heap_now().peak_resident_bytes, 64 * MIB, 72 * MIB);
}

static void
malloc_trim_empties_every_threads_cache(void)
{
	skip_without_membarrier();
	crowd_gather(&crowd, 8, use_mixed_sizes, NULL);
	assert_true(heap_now().cpu_cache_bytes > 0);
	assert_int_equal(uma_malloc_trim(0), 1);
	assert_int_equal(free_bytes(), 0);
	assert_true(rss_is_within(heap_now().resident_bytes));
	assert_int_equal(uma_malloc_trim(0), 0);
	crowd_dismiss(&crowd);
}

/* Leaves one block in `one_in` live, each filled with its own number. Returns how many. */
static size_t
thin_out(unsigned char **blocks, size_t count, size_t size, size_t one_in)
{
	for (size_t i = 0; i < count; i++)
		memset(blocks[i] = uma_malloc(size), (int)(i / one_in % 255 + 1), size);
	for (size_t i = 0; i < count; i++) {
		if (i % one_in == 0)
			blocks[i / one_in] = blocks[i];
		else
			uma_mfree(blocks[i]);
	}
	return count / one_in;
}

static void
pinned_slabs_give_up_their_free_pages(void (*release)(void))
{
	enum {
		COUNT = 32768,
		SIZE = 3000,
		ONE_IN = 16
	};
	static unsigned char *blocks[COUNT];
	size_t live = thin_out(blocks, COUNT, SIZE, ONE_IN);

	release();
	assert_in_range(
	    heap_now().resident_bytes, live * SIZE, live * 2 * heap_now().page_size + 3 * MIB);
	/* A live block may straddle two pages. */
	assert_true(rss_is_within(live * 2 * heap_now().page_size));
	churn(COUNT * SIZE, SIZE);
	for (size_t i = 0; i < live; i++)
		for (size_t byte = 0; byte < SIZE; byte++)
			REQUIRE(blocks[i][byte] == i % 255 + 1);
}

static void
wait_ten_seconds(void)
{
	uma_clock_step(PROMISED_MS);
}

static void
trim(void)
{
	assert_int_equal(uma_malloc_trim(0), 1);
}

static void
pinned_slabs_give_up_their_free_pages_within_ten_seconds(void)
{
	pinned_slabs_give_up_their_free_pages(wait_ten_seconds);
}

static void
pinned_slabs_give_up_their_free_pages_to_malloc_trim(void)
{
	pinned_slabs_give_up_their_free_pages(trim);
}

static void
a_zones_free_item_is_never_half_purged(void)
{
	enum {
		COUNT = 8192,
		SIZE = 5000,
		ONE_IN = 8
	};
	static unsigned char *items[COUNT];
	uma_zone_t zone = uma_zcreate("straddling", SIZE, NULL, NULL, NULL, NULL, 0, 0);

	for (size_t i = 0; i < COUNT; i++)
		memset(items[i] = uma_zalloc(zone, M_WAITOK), 1, SIZE);
	for (size_t i = 0; i < COUNT; i++)
		if (i % ONE_IN != 0)
			uma_zfree(zone, items[i]);
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	assert_true(rss_is_within(COUNT * SIZE / 2));
	for (size_t i = 0; i < COUNT; i++) {
		const unsigned char *item = uma_zalloc(zone, M_WAITOK);

		assert_int_equal(item[0], item[SIZE - 1]);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(blocked_threads_lose_their_caches_within_ten_seconds, ""),
		POLICY_TEST(zone_with_an_init_loses_its_slabs_within_ten_seconds, ""),
		POLICY_TEST(busy_zones_keep_their_working_set, ""),
		POLICY_TEST(one_thread_keeps_32m_of_small_blocks, ""),
		POLICY_TEST(one_thread_keeps_32m_of_mixed_blocks, ""),
		POLICY_TEST(one_thread_keeps_32m_of_large_blocks, ""),
		POLICY_TEST(keep_free_moves_the_bound, "keep_free=4M"),
		POLICY_TEST(pages_that_were_faulted_back_in_twice_are_kept, ""),
		POLICY_TEST(reuse_after_a_pause_earns_nothing, ""),
		POLICY_TEST(the_surplus_is_the_kernels_to_take, ""),
		POLICY_TEST(the_surplus_ends_within_ten_seconds_of_small_calls, ""),
		POLICY_TEST(after_a_sleep_one_call_ends_it, ""),
		POLICY_TEST(many_small_calls_end_it_and_go_back_to_the_fast_path, ""),
		POLICY_TEST(growth_that_cannot_use_the_surplus_ends_it, ""),
		POLICY_TEST(memory_freed_in_one_size_serves_the_next, "keep_free=1G"),
		POLICY_TEST(malloc_trim_empties_every_threads_cache, ""),
		POLICY_TEST(pinned_slabs_give_up_their_free_pages_within_ten_seconds, ""),
		POLICY_TEST(pinned_slabs_give_up_their_free_pages_to_malloc_trim, ""),
		POLICY_TEST(a_zones_free_item_is_never_half_purged, ""),
	};

	return RUN_TESTS(tests);
}
