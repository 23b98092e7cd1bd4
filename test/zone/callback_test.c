/*
 * callback_test.c: the order and failures of callbacks; secondary zones and cache zones.
 */
#include <uma/policy.h>

#include "support/zone.h"

#define SIZE 60
#define TOKENS 1000

enum step {
	INIT,
	ZINIT,
	CTOR,
	DTOR,
	ZFINI,
	FINI,
	STEPS
};

static unsigned calls[STEPS], failing_call[STEPS];
static void *expected_arg, *finished[3];

/* An item's first byte counts the layers that it has entered. */
static int
step(enum step which, void *item, int size)
{
	static const char depth_before[STEPS] = { 0, 1, 2, 3, 2, 1 };
	char *depth = item;

	assert_int_equal(size, SIZE);
	assert_int_equal(*depth, depth_before[which]);
	if (++calls[which] == failing_call[which])
		return ENOMEM;
	*depth = (char)(*depth + (which <= CTOR ? 1 : -1));
	return 0;
}

static int
init(void *item, int size, int flags)
{
	assert_true(flags & (M_WAITOK | M_NOWAIT));
	return step(INIT, item, size);
}

static int
zinit(void *item, int size, int flags)
{
	assert_true(flags & (M_WAITOK | M_NOWAIT));
	return step(ZINIT, item, size);
}

static int
ctor(void *item, int size, void *arg, int flags)
{
	assert_true(arg == expected_arg && flags & (M_WAITOK | M_NOWAIT));
	return step(CTOR, item, size);
}

static void
dtor(void *item, int size, void *arg)
{
	assert_ptr_equal(arg, expected_arg);
	step(DTOR, item, size);
}

static void
zfini(void *item, int size)
{
	step(ZFINI, item, size);
}

static void
fini(void *item, int size)
{
	finished[calls[FINI] % LENGTH(finished)] = item;
	step(FINI, item, size);
}

static uma_zone_t
traced_zone(uint32_t flags)
{
	uma_zone_t zone = uma_zcreate("traced", SIZE, ctor, dtor, NULL, NULL, UMA_ALIGN_PTR, flags);

	uma_zone_set_init(zone, init);
	uma_zone_set_fini(zone, fini);
	uma_zone_set_zinit(zone, zinit);
	uma_zone_set_zfini(zone, zfini);
	return zone;
}

static void
freeing_null_does_nothing(void)
{
	uma_zone_t zone = traced_zone(0);

	uma_zfree(zone, NULL);
	uma_zfree_arg(zone, NULL, zone);
	assert_int_equal(calls[DTOR] + stats_of(zone).frees, 0);
}

static void
ctor_and_dtor_run_every_time_and_init_once(void)
{
	uma_zone_t zone = traced_zone(0);

	burst(zone, 1);
	unsigned inits = calls[INIT];

	expected_arg = &inits;
	for (unsigned i = 1; i < 1000; i++)
		uma_zfree_arg(zone, uma_zalloc_arg(zone, &inits, M_WAITOK), &inits);
	assert_int_equal(calls[CTOR], 1000);
	assert_int_equal(calls[DTOR], 1000);
	assert_int_equal(calls[INIT], inits);
}

static void
callbacks_nest_over_every_items_life(void)
{
	uma_zone_t zone = traced_zone(0);
	void *items[500];

	for (int request = UMA_RECLAIM_DRAIN; request <= UMA_RECLAIM_TRIM; request++) {
		burst(zone, 20000);
		assert_int_equal(uma_zalloc_batch(zone, items, 500, M_WAITOK), 500);
		uma_zone_reclaim(zone, request);
		uma_zfree_batch(zone, items, 500);
		uma_clock_step(10000);
	}
	uma_zdestroy(zone);
	assert_int_equal(calls[CTOR], 3 * 20500);
	for (enum step which = INIT; which <= CTOR; which++)
		assert_int_equal(calls[which], calls[FINI - which]);
}

static int
fill(void *item, int size, void *arg, int flags)
{
	(void)arg;
	(void)flags;
	memset(item, 0xff, (size_t)size);
	return 0;
}

static void
m_zero_clears_after_the_ctor(void)
{
	uma_zone_t zone = uma_zcreate("filled", SIZE, fill, NULL, NULL, NULL, 0, 0);

	assert_true(block_is_filled(uma_zalloc(zone, M_WAITOK), SIZE, 0xff));
	assert_true(block_is_filled(uma_zalloc(zone, M_WAITOK | M_ZERO), SIZE, 0));
}

static void
zinit_flag_replaces_init_and_clears_only_once(void)
{
	uma_zone_t zone = uma_zcreate("zeroed", SIZE, NULL, NULL, init, NULL, 0, UMA_ZONE_ZINIT);
	void *item = uma_zalloc(zone, M_WAITOK);

	assert_true(block_is_filled(item, SIZE, 0));
	uma_zfree(zone, memset(item, 1, SIZE));
	assert_true(block_is_filled(uma_zalloc(zone, M_WAITOK), SIZE, 1));
}

static void
zinit_flag_clears_pages_that_another_zone_dirtied(void)
{
	uma_zone_t dirty = uma_zcreate("filled", SIZE, fill, NULL, NULL, NULL, 0, 0);
	uma_zone_t zone = flagged_zone(SIZE, UMA_ZONE_ZINIT | UMA_ZONE_MALLOC);

	burst(dirty, 2000);
	uma_zdestroy(dirty);
	for (unsigned i = 0; i < 2000; i++)
		assert_true(block_is_filled(uma_zalloc(zone, M_WAITOK), SIZE, 0));
}

static void
failed_ctor_costs_neither_an_item_nor_the_limit(void)
{
	uma_zone_t zone = traced_zone(0);
	void *items[101];

	uma_zone_set_max(zone, 100);
	failing_call[CTOR] = 1;
	assert_null(uma_zalloc(zone, M_WAITOK));
	assert_int_equal(calls[DTOR], 0);
	assert_int_equal(calls[ZFINI], 1);
	assert_int_equal(stats_of(zone).fails, 1);
	assert_int_equal(stats_of(zone).used + stats_of(zone).requests, 0);
	assert_int_equal(allocate_all(zone, items, 101, M_NOWAIT), 100);
}

static void
batch_leaves_out_an_item_whose_ctor_failed(void)
{
	uma_zone_t zone = traced_zone(0);
	void *items[10];

	failing_call[CTOR] = 4;
	size_t count = uma_zalloc_batch(zone, items, 10, M_WAITOK);

	assert_in_range(count, 3, 9);
	assert_int_equal(uma_zone_get_cur(zone), count);
	uma_zfree_batch(zone, items, count);
	uma_zdestroy(zone);
}

static void
failed_init_unwinds_its_slab_last_item_first(void)
{
	uma_zone_t zone = with_source(traced_zone(UMA_ZONE_NOBUCKET));

	/* Or a process that may have threads would try again after a recall. */
	assert_int_equal(uma_zone_conf_set(zone, "recall_when_short=off", NULL), 0);
	failing_call[INIT] = 4;
	assert_null(uma_zalloc(zone, M_WAITOK));
	assert_int_equal(calls[FINI], 3);
	assert_int_equal(source.frees, 1);
	for (size_t i = 0; i < 3; i++)
		assert_int_equal((uintptr_t)finished[i] % PAGE, (2 - i) * stats_of(zone).rsize);
	assert_non_null(uma_zalloc(zone, M_WAITOK));
}

static void
failed_zinit_keeps_the_items_before_it(void)
{
	uma_zone_t zone = traced_zone(0);

	failing_call[ZINIT] = 4;
	assert_non_null(uma_zalloc(zone, M_WAITOK));
	assert_int_equal(stats_of(zone).cpu_items, 2);
	assert_int_equal(calls[ZFINI], 0);
}

static void
secondary_shares_the_keg_but_not_the_callbacks_or_limit(void)
{
	uma_zone_t primary = uma_zcreate("primary", SIZE, fill, NULL, init, fini, UMA_ALIGN_PTR, 0);

	uma_zone_set_max(primary, 1);
	uma_zone_t secondary = uma_zsecond_create("secondary", ctor, dtor, zinit, zfini, primary);

	burst(secondary, 50);
	assert_int_equal(calls[CTOR], 50);
	assert_int_not_equal(uma_zone_memory(primary), 0);
	assert_int_equal(uma_zone_memory(primary), uma_zone_memory(secondary));
	uma_zdestroy(secondary);
	assert_int_equal(calls[ZFINI], calls[ZINIT]);
	uma_zdestroy(primary);
	assert_int_equal(calls[FINI], calls[INIT]);
}

/* The items of a cache zone, which it must never touch. */
static struct tokens {
	bool out[TOKENS], refuses;
	unsigned imports, releases, items_out;
	int last_count;
} tokens;

static void *
take_token(void)
{
	for (uintptr_t i = 1; i < TOKENS && !tokens.refuses; i++) {
		if (!tokens.out[i]) {
			tokens.out[i] = true;
			tokens.items_out++;
			return (void *)i;
		}
	}
	return NULL;
}

static int
import(void *arg, void **store, int count, int domain, int flags)
{
	int given = 0;

	assert_true(arg == &tokens && domain == UMA_ANYDOMAIN && flags & (M_WAITOK | M_NOWAIT));
	tokens.imports++;
	tokens.last_count = count;
	while (given < count && (store[given] = take_token()) != NULL)
		given++;
	return given;
}

static void
release(void *arg, void **store, int count)
{
	assert_ptr_equal(arg, &tokens);
	tokens.releases++;
	tokens.last_count = count;
	for (int i = 0; i < count; i++) {
		assert_true(tokens.out[(uintptr_t)store[i]]);
		tokens.out[(uintptr_t)store[i]] = false;
		tokens.items_out--;
	}
}

static int
count_zinit(void *item, int size, int flags)
{
	assert_true(item != NULL && size == 64 && flags != 0);
	calls[ZINIT]++;
	return 0;
}

static void
count_zfini(void *item, int size)
{
	assert_true(item != NULL && size == 64);
	calls[ZFINI]++;
}

static uma_zone_t
token_zone(int flags)
{
	return uma_zcache_create(
	    "tokens", 64, NULL, NULL, count_zinit, count_zfini, import, release, &tokens, flags);
}

static void
cache_zone_imports_a_bucket_at_a_time(void)
{
	void *items[254];

	allocate_each(token_zone(0), items, 254, M_WAITOK);
	assert_int_equal(tokens.imports, 1);
	assert_int_equal(tokens.last_count, 254);
	assert_int_equal(calls[ZINIT], 254);
}

static void
empty_import_fails_even_m_waitok(void)
{
	uma_zone_t zone = token_zone(0);

	tokens.refuses = true;
	assert_null(uma_zalloc(zone, M_WAITOK));
	assert_int_equal(stats_of(zone).fails, 2);
}

static void
destroyed_cache_zone_releases_each_item_once(void)
{
	uma_zone_t zone = token_zone(0);

	burst(zone, 900);
	assert_int_equal(uma_zone_memory(zone), stats_of(zone).bucket_items * 64);
	uma_zdestroy(zone);
	assert_int_equal(tokens.items_out, 0);
	assert_int_equal(calls[ZFINI], calls[ZINIT]);
}

static void
nobucket_imports_and_releases_singly(void)
{
	burst(token_zone(UMA_ZONE_NOBUCKET), 10);
	assert_true(tokens.imports == 10 && tokens.releases == 10 && tokens.last_count == 1);
	assert_true(calls[ZINIT] == 10 && calls[ZFINI] == 10);
}

static void
reclaim_reaches_a_cache_zone_that_was_only_freed_to(void)
{
	uma_zone_t zone = token_zone(0);

	for (unsigned i = 0; i < 900; i++)
		uma_zfree(zone, take_token());
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(tokens.items_out, 0);
}

static uma_zone_t inner;

static int
attach(void *item, int size, int flags)
{
	(void)size;
	*(void **)item = uma_zalloc(inner, flags);
	return *(void **)item == NULL ? ENOMEM : 0;
}

static void
detach(void *item, int size)
{
	(void)size;
	uma_zfree(inner, *(void **)item);
}

static void
callbacks_may_use_another_limited_zone(void)
{
	uma_zone_t outer = flagged_zone(64, 0);
	void *items[51];

	inner = plain_zone("inner", 2048);
	uma_zone_set_max(inner, 50);
	uma_zone_set_max(outer, 1000);
	uma_zone_set_zinit(outer, attach);
	uma_zone_set_zfini(outer, detach);
	assert_int_equal(allocate_all(outer, items, 51, M_NOWAIT), 50);
	free_each(outer, items, 50);
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(uma_zone_get_cur(inner), 0);
	assert_int_equal(uma_zone_memory(inner), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(freeing_null_does_nothing, DEFAULTS),
		POLICY_TEST(ctor_and_dtor_run_every_time_and_init_once, DEFAULTS),
		POLICY_TEST(callbacks_nest_over_every_items_life, DEFAULTS),
		POLICY_TEST(callbacks_nest_over_every_items_life, FREEBSD),
		POLICY_TEST(m_zero_clears_after_the_ctor, DEFAULTS),
		POLICY_TEST(zinit_flag_replaces_init_and_clears_only_once, DEFAULTS),
		POLICY_TEST(zinit_flag_clears_pages_that_another_zone_dirtied, DEFAULTS),
		POLICY_TEST(failed_ctor_costs_neither_an_item_nor_the_limit, DEFAULTS),
		POLICY_TEST(batch_leaves_out_an_item_whose_ctor_failed, DEFAULTS),
		POLICY_TEST(failed_init_unwinds_its_slab_last_item_first, DEFAULTS),
		POLICY_TEST(failed_zinit_keeps_the_items_before_it, DEFAULTS),
		POLICY_TEST(secondary_shares_the_keg_but_not_the_callbacks_or_limit, DEFAULTS),
		POLICY_TEST(cache_zone_imports_a_bucket_at_a_time, DEFAULTS),
		POLICY_TEST(empty_import_fails_even_m_waitok, DEFAULTS),
		POLICY_TEST(destroyed_cache_zone_releases_each_item_once, DEFAULTS),
		POLICY_TEST(nobucket_imports_and_releases_singly, DEFAULTS),
		POLICY_TEST(reclaim_reaches_a_cache_zone_that_was_only_freed_to, DEFAULTS),
		POLICY_TEST(callbacks_may_use_another_limited_zone, DEFAULTS),
	};

	return RUN_TESTS(tests);
}
