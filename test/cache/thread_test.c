/*
 * thread_test.c: what a thread costs, and what stays when it has gone.
 */
#include "support/test.h"

#include <uma/kmalloc.h>
#include <uma/malloc.h>
#include <uma/smr.h>

#include "support/zone.h"
#include "vcpu/vcpu.h"

#define CROWD 400
#define STACK_BYTES (256 * KIB)

static UMA_MALLOC_DEFINE(M_CROWD, "crowd", "one block for each thread");
static uma_zone_t zone;
static void *blocks[CROWD], *items[CROWD];

static void
skip_if_figures_are_swollen(void)
{
	skip_if(SANITIZER_HAS_SHADOW || IS_EMULATED());
	skip_with_larger_pages();
}

static void
a_cpu_that_only_calls_malloc_takes_few_addresses(void)
{
	skip_if_figures_are_swollen();
	uma_mfree(uma_malloc(100));
	size_t before = address_space_bytes() - heap_now().mapped_bytes;

	for (size_t i = 0; i < CROWD; i++) {
		uma_vcpu_bind(new_cpu());
		uma_mfree(uma_malloc(100));
		uma_mfree(uma_malloc(100 * KIB));
	}
	REQUIRE(address_space_bytes() - heap_now().mapped_bytes - before <= CROWD * (64 * KIB));
}

/* What is writable is what mlockall() fills. The tag map alone spans 8 MiB. */
static void
the_first_block_makes_little_writable_beside_the_heap(void)
{
	skip_if_figures_are_swollen();
	REQUIRE(heap_now().mapped_bytes == 0);
	size_t before = data_bytes();

	uma_mfree(uma_malloc(100));
	REQUIRE(data_bytes() - heap_now().mapped_bytes - before < 8 * MIB);
}

/* Leaves one item and one block live. */
static void
use_everything(size_t index)
{
	smr_t smr = uma_zone_get_smr(zone);

	smr_enter(smr);
	smr_exit(smr);
	uma_zfree_smr(zone, uma_zalloc_smr(zone, M_WAITOK));
	items[index] = uma_zalloc_smr(zone, M_WAITOK);
	uma_kfree(uma_kmalloc(96, M_CROWD, M_WAITOK), M_CROWD);
	blocks[index] = uma_kmalloc(96, M_CROWD, M_WAITOK);
}

static void
require_counts(uint64_t requests, uint64_t live)
{
	struct uma_snapshot *snapshot = uma_snapshot_take();

	REQUIRE(snapshot->type_count == 1);
	REQUIRE(snapshot->types[0].requests == requests && snapshot->types[0].in_use == live);
	REQUIRE(snapshot->types[0].bytes == live * 96);
	uma_snapshot_free(snapshot);
	REQUIRE(stats_of(zone).requests == requests && stats_of(zone).used == live);
	REQUIRE(zone_named("malloc-96").requests == requests);
	REQUIRE(zone_named("malloc-96").used == live);
}

static size_t
large_tables(void)
{
	size_t count = 0;

	VCPU_FOREACH (vcpu)
		count += vcpu_has_table(vcpu);
	return count;
}

static void
spare_cpus_lose_their_tables_and_no_count(void)
{
	static uma_vcpu_t cpus[CROWD];

	zone = flagged_zone(64, UMA_ZONE_SMR);
	/* The second round takes the stripped CPUs again. */
	for (uint64_t round = 1; round <= 2; round++) {
		for (size_t i = 0; i < CROWD; i++) {
			uma_vcpu_bind(cpus[i] = new_cpu());
			use_everything(i);
		}
		uma_vcpu_bind(NULL);
		for (size_t i = 0; i < CROWD; i++)
			uma_vcpu_destroy(cpus[i]);
		REQUIRE(large_tables() == CROWD);
		if (round == 1)
			uma_clock_step(10000);
		else
			uma_reclaim(UMA_RECLAIM_TRIM);
		REQUIRE(large_tables() == 0);
		require_counts(round * 2 * CROWD, round * CROWD);
	}
}

static pthread_barrier_t all_here;

static void *
join_crowd(void *index)
{
	use_everything((size_t)index);
	pthread_barrier_wait(&all_here);
	return NULL;
}

static void
a_crowd_gives_tables_back_as_it_leaves(void)
{
	static pthread_t threads[CROWD];
	pthread_attr_t attributes;

	skip_if_figures_are_swollen();
	zone = flagged_zone(64, UMA_ZONE_SMR);
	pthread_barrier_init(&all_here, NULL, CROWD + 1);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	for (size_t i = 0; i < CROWD; i++)
		REQUIRE(pthread_create(&threads[i], &attributes, join_crowd, (void *)i) == 0);
	pthread_barrier_wait(&all_here);
	for (size_t i = 0; i < CROWD; i++)
		join_thread(threads[i]);
	REQUIRE(large_tables() < CROWD);
	require_counts((uint64_t)2 * CROWD, CROWD);
	size_t before = address_space_bytes(), tables = large_tables();

	uma_malloc_trim(0);
	REQUIRE(before - address_space_bytes() >= tables * TABLE_BYTES);
}

static _Atomic bool churned;

static void *
churn_cpus(void *unused)
{
	for (size_t i = 0; i < CROWD; i++) {
		uma_vcpu_t cpu = new_cpu();

		uma_vcpu_bind(cpu);
		burst(zone, 3);
		uma_vcpu_bind(NULL);
		uma_vcpu_destroy(cpu);
		uma_reclaim(UMA_RECLAIM_TRIM);
	}
	churned = true;
	return unused;
}

static void
counts_never_fall_while_tables_go(void)
{
	zone = plain_zone("churned", 64);
	pthread_t thread = start_thread(churn_cpus, NULL);

	for (uint64_t last = 0, now; !churned; last = now)
		REQUIRE((now = stats_of(zone).requests) >= last);
	join_thread(thread);
	REQUIRE(stats_of(zone).requests == (uint64_t)3 * CROWD);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(a_cpu_that_only_calls_malloc_takes_few_addresses, DEFAULTS),
		POLICY_TEST(the_first_block_makes_little_writable_beside_the_heap, DEFAULTS),
		POLICY_TEST(spare_cpus_lose_their_tables_and_no_count, DEFAULTS),
		POLICY_TEST(a_crowd_gives_tables_back_as_it_leaves, DEFAULTS),
		POLICY_TEST(counts_never_fall_while_tables_go, DEFAULTS),
	};

	return RUN_TESTS(tests);
}
