/*
 * sameness_test.c: runs that must give the same counts. Each is a process that prints its own.
 *
 * clock_gettime() is replaced, so the real clock moves only when the run says so.
 */
#include <inttypes.h>
#include <time.h>
#include <uma/malloc.h>

#include "support/policy.h"

#define ITEMS 200
#define ROUNDS 150

static uint64_t now_ms = 60000;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);

int
__wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	(void)clock;
	*now = (struct timespec){ (time_t)(now_ms / 1000), (long)(now_ms % 1000 * 1000000) };
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void
print_counts(void)
{
	struct uma_snapshot *snapshot = uma_snapshot_take();

	REQUIRE(snapshot != NULL);
	for (size_t i = 0; i < snapshot->zone_count; i++) {
		const struct uma_zone_stats *zone = &snapshot->zones[i];

		printf("%s: size %u of %u, %" PRIu64 " requests, %" PRIu64 " + %" PRIu64
		       " + %" PRIu64 " free, %" PRIu64 " + %" PRIu64 " locks\n",
		    zone->name, zone->bucket_size, zone->bucket_size_max, zone->requests,
		    zone->cpu_items, zone->bucket_items, zone->keg_items,
		    zone->zone_lock.acquisitions, zone->keg_lock.acquisitions);
	}
	uma_snapshot_free(snapshot);
}

/* `how` is "real" or "stepped", and then the milliseconds between bursts of calls. */
static void
run(const char *how)
{
	const bool stepped = strstr(how, "stepped") != NULL;
	const uint64_t pause_ms = strtoul(strchr(how, ' '), NULL, 10);
	void *items[ITEMS];

	if (stepped)
		uma_clock_step(0);
	uma_zone_t zone = plain_zone("pages", 4096);

	for (size_t round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; i < ITEMS; i++) {
			REQUIRE((items[i] = uma_zalloc(zone, M_WAITOK)) != NULL);
			if (i % 16 == 0 && stepped)
				uma_clock_step(pause_ms);
			else if (i % 16 == 0)
				now_ms += pause_ms;
		}
		free_each(zone, items, ITEMS);
	}
	uma_mfree(uma_malloc(64));
	print_counts();
}

static void
assert_same_counts(const char *how, const char *conf, const char *other_how, const char *other_conf,
    const char *line)
{
	const struct child first = *child_exec_self(how, (const char *[]){ conf, NULL });
	const struct child *second =
	    child_exec_self(other_how, (const char *[]){ other_conf, NULL });

	assert_child_ended(&first, 0, NULL);
	assert_child_ended(second, 0, NULL);
	assert_string_equal(first.out, second->out);
	if (strstr(first.out, line) == NULL)
		fail_msg("no \"%s\" in:\n%s", line, first.out);
}

#define CONF "UMA_CONF=watch_pressure=off,"

static void
slow_calls_keep_small_buckets_on_either_clock(NO_STATE)
{
	assert_same_counts("real 1", CONF, "stepped 1", CONF, "pages: size 4 of");
}

static void
fast_calls_grow_buckets_on_either_clock(NO_STATE)
{
	assert_same_counts("real 0", CONF, "stepped 0", CONF, "pages: size 128 of");
}

/* A tick comes in the step, or in the next slow path. At other paces that can shift a few locks. */
static void
calls_over_several_ticks_count_alike(NO_STATE)
{
	assert_same_counts("real 50", CONF, "stepped 50", CONF, "pages: size 4 of");
}

static void
spelling_out_the_kernels_values_equals_the_preset(NO_STATE)
{
	assert_same_counts("real 0", CONF "policy=freebsd", "real 0",
	    CONF "bucket_start_bytes=0,bucket_max_bytes=0,bucket_max_items=254,"
		 "grow_on_traffic=off,avoid_false_sharing=off,cached_buckets=0,cached_bytes=0,"
		 "split_locks=off,stagger_items=off,slab_bytes=4K,keep_empty_slabs=on,"
		 "bucket_reuse=off,release_idle=off,pressure_fragments=off,"
		 "kernel_slabs=on,fill_buckets=off,retry_import=on,limit_sets_buckets=on,"
		 "recall_at_limit=off,pressure_halve=off,pressure_no_buckets=on",
	    "malloc-64: size 254 of");
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slow_calls_keep_small_buckets_on_either_clock),
		cmocka_unit_test(fast_calls_grow_buckets_on_either_clock),
		cmocka_unit_test(calls_over_several_ticks_count_alike),
		cmocka_unit_test(spelling_out_the_kernels_values_equals_the_preset),
	};

	if (argc < 2)
		return cmocka_run_group_tests(tests, NULL, NULL);
	run(argv[1]);
	return 0;
}
