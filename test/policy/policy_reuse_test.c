/*
 * policy_reuse_test.c: bucket starvation and bucket_reuse. One CPU takes pages from a UMA_ZONE_VM
 * cache zone and another frees them, a bucket's worth in each round.
 */
#include <uma/policy.h>
#include <uma/pressure.h>

#include "support/policy.h"

#define STOCK "policy=freebsd,fill_buckets=on,cpus=2"
#define PATCH STOCK ",bucket_reuse=on"
#define BUCKET 126
#define SPARE_BUCKETS 15 /* Of the 16 that a CPU imports for one ordinary zone. */
#define TOKENS (16 * BUCKET)
#define NO_VM (M_NOWAIT | M_NOVM)

/* Since the round began. */
static struct {
	size_t releases, released, failures;
} seen;

static char tokens[TOKENS];
static void *queue[TOKENS], *held[BUCKET];
static size_t queued, initialised;
static uma_zone_t pages;
static uma_vcpu_t producer, consumer;

static int
import(void *arg, void **store, int count, int domain, int flags)
{
	(void)arg, (void)domain, (void)flags;
	assert_in_range(count, 1, queued);
	queued -= (size_t)count;
	memcpy(store, queue + queued, (size_t)count * sizeof(void *));
	return count;
}

static void
release(void *arg, void **store, int count)
{
	(void)arg;
	assert_in_range(count, 1, TOKENS - queued);
	memcpy(queue + queued, store, (size_t)count * sizeof(void *));
	queued += (size_t)count;
	seen.releases++;
	seen.released += (size_t)count;
}

static int
zinit(void *item, int size, int flags)
{
	(void)item, (void)size, (void)flags;
	initialised++;
	return 0;
}

static void
zfini(void *item, int size)
{
	(void)item, (void)size;
	initialised--;
}

static void
open_unprimed(int flags)
{
	producer = new_cpu();
	consumer = new_cpu();
	for (; queued < TOKENS; queued++)
		queue[queued] = &tokens[queued];
	pages = uma_zcache_create(
	    "pages", 4096, NULL, NULL, zinit, zfini, import, release, NULL, flags);
	uma_zone_set_maxcache(pages, 8 * BUCKET);
}

static void
prime(void)
{
	uma_zone_t ordinary = plain_zone("ordinary", 128);

	take_turn(producer);
	assert_non_null(uma_zalloc(ordinary, M_WAITOK));
	take_turn(consumer);
	assert_non_null(uma_zalloc(ordinary, M_WAITOK));
}

static void
play_round(int flags)
{
	uint64_t failures = zone_named("128 Bucket").fails;

	seen.releases = seen.released = 0;
	take_turn(producer);
	allocate_each(pages, held, BUCKET, flags);
	take_turn(consumer);
	free_each(pages, held, BUCKET);
	seen.failures = zone_named("128 Bucket").fails - failures;
}

#define assert_rounds(rounds, release_calls, items_in_each, bucket_failures)        \
	for (unsigned round = 0; round < (rounds); round++) {                       \
		play_round(NO_VM);                                                  \
		assert_int_equal(seen.releases, release_calls);                     \
		assert_int_equal(seen.released, (release_calls) * (items_in_each)); \
		assert_int_equal(seen.failures, bucket_failures);                   \
	}

static void
use_up_the_spare_buckets(void)
{
	skip_with_larger_pages();
	open_unprimed(UMA_ZONE_VM);
	prime();
	assert_int_equal(zone_named("pages").bucket_size, BUCKET);
	assert_int_equal(zone_named("pages").bucket_max, 4 * BUCKET);
	assert_int_equal(zone_named("128 Bucket").cpu_items, 2 * SPARE_BUCKETS);
	assert_rounds(SPARE_BUCKETS, 0, 0, 0);
}

/* Leaves the consumer with a single full bucket. */
static void
starve_and_then_reuse(size_t percent)
{
	struct uma_policy policy;

	use_up_the_spare_buckets();
	assert_rounds(2, BUCKET, 1, 2 * BUCKET);
	uma_zone_get_policy(pages, &policy);
	policy.bucket_reuse = true;
	policy.reuse_percent = percent;
	uma_zone_set_policy(pages, &policy);
}

static void
starved_cpu_releases_page_by_page(void)
{
	use_up_the_spare_buckets();
	assert_rounds(20, BUCKET, 1, 2 * BUCKET);
	assert_in_range(zone_named("128 Bucket").cpu_items, 27, 28);
	assert_int_equal(zone_named("pages").fails, 0);
}

static void
starved_cpu_drains_its_full_free_bucket(void)
{
	use_up_the_spare_buckets();
	assert_rounds(20, 1, BUCKET, 2);
	assert_int_equal(zone_named("pages").fails, 0);
}

static void
cpu_with_one_bucket_releases_half_of_it(void)
{
	starve_and_then_reuse(50);
	assert_rounds(20, 2, BUCKET / 2, 4);
}

static void
reuse_percent_sets_the_share(void)
{
	starve_and_then_reuse(34);
	assert_rounds(5, 3, BUCKET / 3, 6);
}

static void
reuse_releases_at_least_one_item(void)
{
	open_unprimed(0);
	uma_zone_set_maxcache(pages, 16);
	assert_int_equal(zone_named("pages").bucket_size, 2);
	allocate_each(pages, held, BUCKET, M_NOWAIT);
	uma_set_bucketdisable(true);
	free_each(pages, held, BUCKET);
	assert_int_equal(seen.releases, BUCKET - 2);
	assert_int_equal(seen.released, BUCKET - 2);
}

static void
reuse_keeps_the_newer_half(void)
{
	starve_and_then_reuse(50);
	play_round(NO_VM);
	void *one_more = NULL, *again[BUCKET / 2 + 1];

	take_turn(producer);
	allocate_each(pages, &one_more, 1, NO_VM);
	take_turn(consumer);
	uma_zfree(pages, one_more);
	allocate_each(pages, again, LENGTH(again), NO_VM);
	assert_ptr_equal(again[0], one_more);
	for (size_t i = 1; i < LENGTH(again); i++)
		assert_ptr_equal(again[i], held[BUCKET - i]);
}

static void
reuse_runs_zfini_and_loses_no_page(void)
{
	starve_and_then_reuse(50);
	play_round(NO_VM);
	assert_int_equal(initialised, TOKENS - queued);
	assert_int_equal(zone_named("pages").free, TOKENS - queued);
	uma_zone_reclaim(pages, UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(initialised, 0);
	assert_int_equal(queued, TOKENS);
	for (size_t i = 0; i < TOKENS; i++)
		assert_int_equal((*(char *)queue[i])++, 0);
}

static void
reuse_refunds_the_limit(void)
{
	skip_without_membarrier();
	skip_with_larger_pages();
	open_unprimed(UMA_ZONE_VM);
	uma_zone_set_max(pages, TOKENS);
	uma_zone_set_maxcache(pages, 8 * BUCKET);
	prime();
	for (unsigned round = 0; round < 3 * SPARE_BUCKETS; round++)
		play_round(NO_VM);
	assert_int_equal(seen.releases, 1);
	assert_int_equal(zone_named("pages").limit_items, TOKENS - queued);
}

static void
with_no_bucket_there_is_nothing_to_reuse(void)
{
	open_unprimed(UMA_ZONE_VM);
	assert_rounds(5, BUCKET, 1, 2 * BUCKET);
	assert_int_equal(zone_named("16 Bucket").fails, zone_named("128 Bucket").fails);
}

static void
cpu_that_frees_its_own_pages_never_starves(void)
{
	open_unprimed(UMA_ZONE_VM);
	prime();
	consumer = producer;
	assert_rounds(50, 0, 0, 0);
}

static void
zone_that_may_make_buckets_never_starves(void)
{
	open_unprimed(0);
	for (unsigned round = 0; round < 100; round++) {
		play_round(M_NOWAIT);
		assert_int_equal(seen.releases, 0);
		assert_int_equal(seen.failures, 0);
	}
}

static void
secondary_zone_resolves_each_page_once(void)
{
	skip_without_membarrier();
	uma_zone_t primary = plain_zone("clusters", 4096);

	producer = new_cpu();
	consumer = new_cpu();
	pages = uma_zsecond_create("pages", NULL, NULL, zinit, NULL, primary);
	uma_zone_set_max(pages, TOKENS);
	for (unsigned round = 0; round < 100; round++)
		play_round(M_NOWAIT);
	/* The consumer keeps two buckets of two. */
	assert_int_equal(initialised, BUCKET + 4);
	assert_int_equal(zone_named("pages").limit_items, BUCKET + 4);
	assert_int_equal(zone_named("pages").requests, 100 * BUCKET);
	assert_int_equal(zone_named("2 Bucket").fails, 0);
	assert_int_equal(zone_named("clusters").requests, 0);
}

static void
uncached_zone_releases_page_by_page_and_needs_no_bucket(void)
{
	open_unprimed(UMA_ZONE_VM);
	assert_rounds(5, BUCKET, 1, 0);
	assert_int_equal(queued, TOKENS);
}

static void
default_policy_reuses_buckets(void)
{
	open_unprimed(UMA_ZONE_VM);
	prime();
	for (unsigned round = 0; round < 100; round++) {
		play_round(NO_VM);
		assert_in_range(seen.releases, 0, 2);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(starved_cpu_releases_page_by_page, STOCK),
		POLICY_TEST(starved_cpu_drains_its_full_free_bucket, PATCH),
		POLICY_TEST(cpu_with_one_bucket_releases_half_of_it, STOCK),
		POLICY_TEST(reuse_percent_sets_the_share, STOCK),
		POLICY_TEST(reuse_releases_at_least_one_item, PATCH ",reuse_percent=1"),
		POLICY_TEST(reuse_keeps_the_newer_half, STOCK),
		POLICY_TEST(reuse_runs_zfini_and_loses_no_page, STOCK),
		POLICY_TEST(reuse_refunds_the_limit, PATCH),
		POLICY_TEST(with_no_bucket_there_is_nothing_to_reuse, STOCK),
		POLICY_TEST(with_no_bucket_there_is_nothing_to_reuse, PATCH),
		POLICY_TEST(cpu_that_frees_its_own_pages_never_starves, STOCK),
		POLICY_TEST(cpu_that_frees_its_own_pages_never_starves, PATCH),
		POLICY_TEST(zone_that_may_make_buckets_never_starves, STOCK),
		POLICY_TEST(
		    secondary_zone_resolves_each_page_once, STOCK ",limit_sets_buckets=off"),
		POLICY_TEST(uncached_zone_releases_page_by_page_and_needs_no_bucket,
		    STOCK ",bucket_max_items=0"),
		POLICY_TEST(default_policy_reuses_buckets, "cpus=2"),
	};

	return RUN_TESTS(tests);
}
