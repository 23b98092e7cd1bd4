/*
 * switch_test.c: each heuristic's key reaches its mechanism. A load runs with the key on and off,
 * in a process each, and the figure that it prints must be larger with the key on.
 *
 * clock_gettime() is replaced by a clock that gains a fixed time at each reading.
 */
#include <time.h>
#include <uma/conf.h>

#include "os/os.h"
#include "pool/pool.h"
#include "support/heap.h"
#include "support/zone.h"

static uint64_t now_us = 60000000, us_per_reading;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);

int
__wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	(void)clock;
	if (us_per_reading != 0)
		now_us += us_per_reading;
	*now = (struct timespec){ (time_t)(now_us / 1000000), (long)(now_us % 1000000 * 1000) };
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static size_t
kept_after_a_loop(void)
{
	for (unsigned round = 0; round < 4; round++)
		churn(16 * MIB, MIB);
	return free_bytes();
}

static size_t
size_after_creeping(void)
{
	return uma_malloc_usable_size(uma_realloc(uma_malloc(MIB), MIB + 8 * KIB));
}

static size_t
released_around_pinned_items(void)
{
	uma_zone_t zone = plain_zone("pinned", 1024);
	static void *items[16384];

	allocate_each(zone, items, LENGTH(items), M_WAITOK);
	for (size_t i = 0; i < LENGTH(items); i++)
		if (i % 256 != 0)
			uma_zfree(zone, items[i]);
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	return heap_now().released_bytes;
}

static size_t
skipped_trims(void)
{
	us_per_reading = 1000;
	for (unsigned i = 0; i < 100; i++)
		uma_malloc_trim(0);
	return 100 - heap_now().cpu_purges;
}

static size_t
left_by_a_slow_tick(void)
{
	churn(24 * MIB, MIB);
	now_us += 10000000;
	us_per_reading = 2000;
	REQUIRE(uma_malloc(MIB) != NULL);
	return free_bytes();
}

static size_t
calls_to_clear_an_untouched_block(void)
{
	uma_mfree(uma_malloc(MIB));
	REQUIRE(uma_calloc(1, MIB) != NULL);
	return heap_now().madvises;
}

static size_t
taken_from_own_caches_by_growth(void)
{
	churn(MIB, 256);
	size_t before = heap_now().cpu_cache_bytes + heap_now().bucket_cache_bytes;

	chain_make(16 * MIB, MIB);
	return before - heap_now().cpu_cache_bytes - heap_now().bucket_cache_bytes;
}

static size_t
taken_from_other_cpus_by_growth(void)
{
	uma_zone_t zone = uma_zcreate(
	    "stranded", 64 * KIB, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, UMA_ZONE_MAXBUCKET);

	uma_vcpu_bind(new_cpu());
	uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
	uma_vcpu_bind(NULL);
	size_t before = heap_now().cpu_cache_bytes;

	now_us += 100000;
	REQUIRE(uma_malloc(MIB) != NULL);
	return before - heap_now().cpu_cache_bytes;
}

/* A filled block wins the bet, and the next then takes the pages that another kind has freed. */
static size_t
warm_pages_for_a_dense_kind(void)
{
	chain_make(16 * MIB, 16 * MIB);
	for (unsigned i = 0; i < 2; i++)
		explicit_bzero(uma_malloc(MIB), MIB);
	uma_mfree(uma_malloc(4 * MIB));
	size_t before = heap_now().pool_free_bytes;

	REQUIRE(uma_malloc(MIB) != NULL);
	return before - heap_now().pool_free_bytes;
}

static uma_zone_t
zone_after_traffic(size_t size, size_t count)
{
	uma_zone_t zone = plain_zone("busy", size);

	for (unsigned round = 0; round < 2000; round++)
		burst(zone, count);
	return zone;
}

static size_t
bucket_size_lost_at_rest(void)
{
	uma_zone_t zone = zone_after_traffic(64, 2000);
	size_t before = stats_of(zone).bucket_size;

	uma_clock_step(10000);
	return before - stats_of(zone).bucket_size;
}

static size_t locks_taken;

static uint64_t
count_locks(enum uma_event event, const void *address, size_t bytes)
{
	(void)address, (void)bytes;
	locks_taken += event == UMA_EVENT_LOCK;
	return 0;
}

static size_t
items_for_each_lock(void)
{
	uma_clock_model(count_locks);
	const uint64_t items = stats_of(zone_after_traffic(512, 40)).requests;

	return items / locks_taken;
}

/* Blocks that start on small pages come back on huge ones, for which the surplus is purged. */
static size_t
released_by_a_dense_loop(void)
{
	for (unsigned round = 0; round < 8; round++) {
		/* Until the surplus is earned, there are no huge pages to be had. */
		REQUIRE(uma_conf_set(round < 4 ? "huge_pages=off" : "huge_pages=on", NULL) == 0);
		void *block = uma_malloc(64 * MIB);

		explicit_bzero(block, 64 * MIB);
		uma_mfree(block);
	}
	return heap_now().released_bytes;
}

static const struct load {
	const char *key, *others;
	size_t (*run)(void);
} loads[] = {
	{ "earn_surplus", "keep_free=4M", kept_after_a_loop },
	{ "realloc_slack", "", size_after_creeping },
	{ "hollow_slabs", "slab_bytes=256K", released_around_pinned_items },
	{ "thin_trims", "", skipped_trims },
	{ "slice_reclaim", "", left_by_a_slow_tick },
	{ "purge_to_clear", "", calls_to_clear_an_untouched_block },
	{ "growth_sweeps", "", taken_from_own_caches_by_growth },
	{ "growth_steals", "growth_sweeps=off", taken_from_other_cpus_by_growth },
	{ "bet_on_pages", "", warm_pages_for_a_dense_kind },
	{ "age_buckets", "", bucket_size_lost_at_rest },
	{ "prefer_large_buckets", "", items_for_each_lock },
	{ "trade_pages", "", released_by_a_dense_loop },
};

static unsigned long
figure(const struct load *load, const char *value)
{
	char conf[200];

	(void)snprintf(conf, sizeof(conf), "UMA_CONF=watch_pressure=off,huge_pages=off,%s,%s=%s",
	    load->others, load->key, value);
	const struct child *child = child_exec_self(load->key, (const char *[]){ conf, NULL });

	assert_child_ended(child, 0, NULL);
	return strtoul(child->out, NULL, 10);
}

static void
key_switches_its_heuristic_off(void **state)
{
	SKIP_IF_EMULATED();
	if (((const struct load *)*state)->run == released_by_a_dense_loop && !os_has_huge_pages())
		skip();
	unsigned long on = figure(*state, "on"), off = figure(*state, "off");

	if (on <= off)
		fail_msg("%lu when on, and %lu when off", on, off);
}

int
main(int argc, char **argv)
{
	struct CMUnitTest tests[LENGTH(loads)];

	for (size_t i = 0; i < LENGTH(loads); i++) {
		if (argc > 1 && strcmp(argv[1], loads[i].key) == 0)
			return printf("%zu\n", loads[i].run()) < 0;
		tests[i] = (struct CMUnitTest){ .name = loads[i].key,
			.test_func = key_switches_its_heuristic_off,
			.initial_state = (void *)&loads[i] };
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
