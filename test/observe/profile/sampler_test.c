/*
 * sampler_test.c: the profiler from inside its process, through the public calls.
 */
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <uma/conf.h>
#include <uma/malloc.h>
#include <uma/profile.h>
#include <uma/stats.h>
#include <unistd.h>

#include "conf/conf.h"
#include "keg/slab.h"
#include "malloc/fast.h"
#include "observe/profile/sites.h"
#include "support/test.h"
#include "zone/zone.h"

#define EVERY_ONE "profile=on,profile_pace=0,profile_interval=0"

static void
set(const char *settings)
{
	REQUIRE(uma_conf_set(settings, NULL) == 0);
}

/* From the first line of the profile. */
static uint64_t
total(enum figure wanted)
{
	char *text, *at;
	size_t bytes;
	FILE *stream = open_memstream(&text, &bytes);
	uint64_t figure = 0;

	REQUIRE(uma_profile_print(stream) == 0 && fclose(stream) == 0);
	at = text;
	for (enum figure i = 0; i <= wanted; i++)
		figure = strtoull(strpbrk(at, "0123456789"), &at, 10);
	free(text);
	return figure;
}

static void
churn(size_t size, size_t count)
{
	while (count-- > 0)
		uma_mfree(uma_malloc(size));
}

static void
there_is_no_profile_until_sampling_starts(void)
{
	REQUIRE(uma_profile_print(stdout) == ENODATA && uma_profile_write("/dev/null") == ENODATA);
	set("profile=on");
	REQUIRE(uma_profile_write("/dev/null") == 0);
	REQUIRE(uma_profile_write("/dev/full") == ENOSPC && uma_profile_write("/") == EISDIR);
}

/* Small odds show a countdown that is off by one, and large ones a wrong logarithm. */
static void
estimates_have_no_bias_at_any_odds(void)
{
	static const size_t odds[] = { 1, 2, 3, 7, 200 };
	char settings[128];

	for (size_t i = 0; i < LENGTH(odds); i++) {
		const size_t count = 40000 * odds[i];

		snprintf(settings, sizeof(settings),
		    "profile=on,profile_pace=0,profile_interval=%zu", 64 * odds[i]);
		set(settings);
		const double expected = (double)(total(TOTAL_COUNT) + count);

		churn(64, count);
		REQUIRE(fabs((double)total(TOTAL_COUNT) - expected) <=
		    4 * sqrt((double)(count * (odds[i] - 1))));
		REQUIRE(total(LIVE_BYTES) == 0);
	}
}

static uint64_t
requests_of(const char *name)
{
	struct uma_snapshot *snapshot = uma_snapshot_take();
	uint64_t requests = 0;

	for (size_t i = 0; i < snapshot->zone_count; i++) {
		if (strcmp(snapshot->zones[i].name, name) == 0) {
			REQUIRE(snapshot->zones[i].used == 0);
			requests = snapshot->zones[i].requests;
		}
	}
	uma_snapshot_free(snapshot);
	return requests;
}

static void *
churn_in_thread(void *unused)
{
	churn(48, 1000);
	return unused;
}

static void
statistics_stay_exact(void)
{
	pthread_t thread;

	churn(48, 1000);
	set("profile=on,profile_interval=4K");
	churn(48, 1000);
	REQUIRE(pthread_create(&thread, NULL, churn_in_thread, NULL) == 0);
	REQUIRE(pthread_join(thread, NULL) == 0 && requests_of("malloc-48") == 3000);
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	churn(48, 1000);
	set("profile=off");
	churn(48, 1000);
	REQUIRE(requests_of("malloc-48") == 5000 && requests_of("malloc-48-sampled") != 0);
}

static pthread_barrier_t barrier;

static void *
churn_before_and_after(void *unused)
{
	churn(64, 10);
	void *block = uma_malloc(64);

	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	uma_mfree(block);
	churn(64, 100);
	return unused;
}

static void
a_thread_on_its_fast_path_starts_sampling_at_once(void)
{
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, 2);
	REQUIRE(pthread_create(&thread, NULL, churn_before_and_after, NULL) == 0);
	pthread_barrier_wait(&barrier);
	set(EVERY_ONE);
	pthread_barrier_wait(&barrier);
	REQUIRE(pthread_join(thread, NULL) == 0 && total(TOTAL_COUNT) == 100);
}

static void
a_size_that_is_allocated_fast_is_sampled_less(void)
{
	set("profile=on,profile_interval=1K,profile_pace=100");
	churn(KIB, 200000);
	REQUIRE(requests_of("malloc-1024-sampled") < 20000);
	churn(2 * KIB, 1);
	REQUIRE(requests_of("malloc-2048-sampled") == 1);
}

static void
a_resized_block_is_counted_once_at_its_size(void)
{
	static const size_t sizes[] = { 100, 101, 5000, 16, MIB, MIB + 1, 9 * MIB, 2 * MIB, 700 };
	char *block = NULL;

	set(EVERY_ONE);
	for (size_t i = 0; i < LENGTH(sizes); i++) {
		block = uma_realloc(block, sizes[i]);
		REQUIRE(i == 0 || strcmp(block, "its contents") == 0);
		memcpy(block, "its contents", sizeof("its contents"));
		REQUIRE(uma_realloc(block, SIZE_MAX / 2) == NULL);
		REQUIRE(
		    total(LIVE_COUNT) == 1 && total(LIVE_BYTES) == uma_malloc_usable_size(block));
	}
	uma_mfree(block);
	REQUIRE(total(LIVE_BYTES) == 0);
}

static void
a_slab_goes_back_to_the_fast_path_with_its_last_sample(void)
{
	set(EVERY_ONE);
	void *first = uma_malloc(8 * KIB), *second = uma_malloc(8 * KIB);

	REQUIRE(slab_in_pool(first) == slab_in_pool(second));
	REQUIRE(uma_move(first) == first);
	uma_mfree(first);
	REQUIRE(usable_size_fast(second) == 0 && total(LIVE_COUNT) == 1);
	uma_mfree(second);
	REQUIRE(usable_size_fast(second) == 8 * KIB && total(LIVE_COUNT) == 0);
}

static bool
is_inline(uma_zone_t zone)
{
	return zone->heads[HEAD_PLAIN].alloc_offset != 0 &&
	    zone->heads[HEAD_PLAIN].free_offset != 0;
}

static void
samples_outlast_the_setting_and_zones_then_go_inline_again(void)
{
	uma_zone_t zone = uma_zcreate("zone", 40, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);

	set(EVERY_ONE);
	void *item = uma_zalloc(zone, M_WAITOK), *block = uma_malloc(64);

	set("profile=off");
	churn(64, 100);
	uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
	REQUIRE(total(LIVE_BYTES) == 40 + 64 && total(TOTAL_COUNT) == 2 && !is_inline(zone));
	uma_zfree(zone, item);
	uma_mfree(block);
	REQUIRE(total(LIVE_BYTES) == 0 && is_inline(zone));
}

static void
a_class_that_only_realloc_reaches_keeps_its_fast_path(void)
{
	void *block = uma_malloc(100), *popped;
	size_t fast = 0;

	conf.debug = true;
	conf.debug_sample = 100;
	set("");
	for (size_t i = 0; i < 1000; i++) {
		block = uma_realloc(uma_realloc(block, 1000), 100);
		if (malloc_fast(1000, &popped)) {
			uma_mfree(popped);
			fast++;
		}
	}
	REQUIRE(fast > 950);
}

static int
import_block(void *block, void **items, int, int, int)
{
	*items = block;
	return 1;
}

static void
release_nothing(void *, void **, int)
{
}

static void
a_block_that_is_also_an_item_has_two_samples(void)
{
	set(EVERY_ONE);
	void *block = uma_malloc(64);
	uma_zone_t zone = uma_zcache_create("cache", 24, NULL, NULL, NULL, NULL, import_block,
	    release_nothing, block, UMA_ZONE_NOBUCKET);

	REQUIRE(uma_zalloc(zone, M_WAITOK) == block && total(LIVE_BYTES) == 64 + 24);
	uma_zdestroy(zone);
	REQUIRE(total(LIVE_BYTES) == 64);
}

static _Atomic bool trading_ends;

static void *
trade_blocks(void *shared)
{
	for (size_t i = 0; !trading_ends; i++) {
		void *block = uma_realloc(uma_malloc(16 + i % 300), 16 + i * 7 % 9000);

		uma_mfree(atomic_exchange((void *_Atomic *)shared + i % 64, block));
	}
	return NULL;
}

static void
switching_among_busy_threads_loses_no_free(void)
{
	static void *_Atomic shared[64];
	pthread_t threads[3];

	set("profile=on,profile_interval=2K,profile_pace=0");
	for (size_t i = 0; i < LENGTH(threads); i++)
		REQUIRE(pthread_create(&threads[i], NULL, trade_blocks, (void *)shared) == 0);
	for (unsigned i = 0; i < 20 || total(TOTAL_BYTES) < 16 * MIB; i++) {
		set(i % 2 == 0 ? "profile=off" : "profile=on");
		usleep(100);
	}
	trading_ends = true;
	for (size_t i = 0; i < LENGTH(threads); i++)
		REQUIRE(pthread_join(threads[i], NULL) == 0);
	for (size_t i = 0; i < LENGTH(shared); i++)
		uma_mfree(shared[i]);
	REQUIRE(total(LIVE_COUNT) == 0 && profile.live == 0);
}

static void
free_a_sample_twice(void *)
{
	set(EVERY_ONE);
	void *block = uma_malloc(64);

	REQUIRE(uma_malloc(64) != NULL);
	uma_mfree(block);
	uma_mfree(block);
}

static void
a_sample_that_is_freed_twice_aborts(NO_STATE)
{
	assert_child_ended(child_run(free_a_sample_twice, NULL), SIGNAL_STATUS(SIGABRT), "free");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CHILD_TEST(there_is_no_profile_until_sampling_starts),
		CHILD_TEST(estimates_have_no_bias_at_any_odds),
		CHILD_TEST(statistics_stay_exact),
		CHILD_TEST(a_thread_on_its_fast_path_starts_sampling_at_once),
		CHILD_TEST(a_size_that_is_allocated_fast_is_sampled_less),
		CHILD_TEST(a_resized_block_is_counted_once_at_its_size),
		CHILD_TEST(a_slab_goes_back_to_the_fast_path_with_its_last_sample),
		CHILD_TEST(samples_outlast_the_setting_and_zones_then_go_inline_again),
		CHILD_TEST(a_class_that_only_realloc_reaches_keeps_its_fast_path),
		CHILD_TEST(a_block_that_is_also_an_item_has_two_samples),
		CHILD_TEST(switching_among_busy_threads_loses_no_free),
		cmocka_unit_test(a_sample_that_is_freed_twice_aborts),
	};

	conf.sample_seed = 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
