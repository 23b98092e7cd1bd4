/*
 * shortage_test.c: no allocation fails, sleeps or aborts while an item that could serve it is free.
 */
#include "conf/conf.h"
#include "support/test.h"

#include <uma/policy.h>
#include <uma/smr.h>

#include "cache/cache.h"
#include "support/zone.h"

#define MOST_ITEMS 4096
#define SUPPLY 200
#define ITEM_BYTES 256
#define CPUS 5

static uma_zone_t zone, supplier;
static void *items[MOST_ITEMS];

/* Takes all that there is, and leaves it free in the caches of several virtual CPUs. */
static size_t
strand_all(uma_zone_t from, int flags)
{
	size_t count = allocate_all(from, items, MOST_ITEMS, flags);

	REQUIRE(count > CPUS && count < MOST_ITEMS);
	/* Or a limited zone would be tight, and cache nothing. */
	free_each(from, items, count);
	for (size_t i = 0; i < 300; i++)
		uma_zfree(from, uma_zalloc(from, flags));
	for (size_t cpu = 0; cpu < CPUS; cpu++) {
		take_turn(new_cpu());
		uma_zfree(from, uma_zalloc(from, flags));
	}
	take_turn(new_cpu());
	REQUIRE(stats_of(from).cpu_items != 0 || !os_has_membarrier());
	return count;
}

static void
require_all_from(uma_zone_t from, size_t count, int flags)
{
	uint64_t fails = stats_of(from).fails;

	REQUIRE(allocate_all(from, items, count, flags) == count);
	REQUIRE(stats_of(from).fails == fails);
	free_each(from, items, count);
}

static void
require_all_either_way(uma_zone_t stranded_in, uma_zone_t wanted_from)
{
	require_all_from(wanted_from, strand_all(stranded_in, M_NOWAIT), M_NOWAIT);
	require_all_from(wanted_from, strand_all(stranded_in, M_NOWAIT), M_WAITOK);
}

static bool caller_holds_lock;
static unsigned int releases;

/* As vmem does: each range that it hands out costs an item of `zone`. */
static int
import_range(void *arg, void **store, int count, int domain, int flags)
{
	(void)arg, (void)count, (void)domain;
	return (*store = uma_zalloc(zone, flags)) != NULL;
}

static void
release_ranges(void *arg, void **store, int count)
{
	(void)arg;
	REQUIRE(!caller_holds_lock);
	releases++;
	uma_zfree_batch(zone, store, (size_t)count);
}

static void
m_novm_runs_no_callback_of_another_keg(void)
{
	uma_zone_t ranges = uma_zcache_create(
	    "ranges", 1, NULL, NULL, NULL, NULL, import_range, release_ranges, NULL, 0);

	zone = plain_zone("tags", ITEM_BYTES);
	uma_zfree(ranges, uma_zalloc(ranges, M_WAITOK));
	caller_holds_lock = true;
	REQUIRE(allocate_all(zone, items, MOST_ITEMS, M_NOWAIT | M_NOVM) < MOST_ITEMS);
	caller_holds_lock = false;
	uma_zone_reclaim(ranges, UMA_RECLAIM_DRAIN_CPU);
	REQUIRE(releases != 0);
}

static void
m_novm_finds_items_in_any_cache(void)
{
	const int flags = M_NOWAIT | M_NOVM;

	zone = plain_zone("small", 32);
	burst(plain_zone("for its buckets", 32), 1000);
	uma_prealloc(zone, SUPPLY);
	size_t count = strand_all(zone, flags);

	REQUIRE(allocate_all(zone, items, MOST_ITEMS, flags) == count);
	/* This CPU starts by freeing, so it would rather have other items than these. */
	take_turn(new_cpu());
	free_each(zone, items, count);
	require_all_from(zone, count, flags);
}

static _Atomic int slabs_left = 1;

static void *
take_slab(uma_zone_t owner, vm_size_t size, int domain, uint8_t *pflag, int wait)
{
	int left = slabs_left;

	(void)owner, (void)domain, (void)pflag;
	while (left > 0 && !atomic_compare_exchange_weak(&slabs_left, &left, left - 1))
		continue;
	REQUIRE(left > 0 || !(wait & M_WAITOK)); /* A real source would sleep. */
	return left > 0
	    ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
	    : NULL;
}

static void
return_slab(void *slab, vm_size_t size, uint8_t pflag)
{
	(void)pflag;
	munmap(slab, size);
	slabs_left++;
}

static uma_zone_t
zone_on_one_slab(uint32_t flags)
{
	uma_zone_t made = flagged_zone(ITEM_BYTES, flags);

	uma_zone_set_allocf(made, take_slab);
	uma_zone_set_freef(made, return_slab);
	return made;
}

static void
a_page_source_is_not_asked_for_more_than_is_in_use(void)
{
	zone = zone_on_one_slab(UMA_ZONE_UNMANAGED);
	require_all_either_way(zone, zone);
}

static void
zones_on_one_keg_get_each_others_items(void)
{
	zone = zone_on_one_slab(0);
	uma_zone_t second = uma_zsecond_create("second", NULL, NULL, NULL, NULL, zone);

	require_all_either_way(zone, second);
	require_all_either_way(second, zone);
}

static void
zones_on_one_page_source_get_each_others_slabs(void)
{
	require_all_either_way(zone_on_one_slab(0), zone_on_one_slab(0));
}

static void
retired_items_serve_a_page_source_too(void)
{
	size_t count = 0;

	zone = zone_on_one_slab(UMA_ZONE_SMR);
	while ((items[count] = uma_zalloc_smr(zone, M_NOWAIT)) != NULL)
		count++;
	for (size_t i = 0; i < count; i++)
		uma_zfree_smr(zone, items[i]);
	take_turn(new_cpu());
	for (size_t i = 0; i < count; i++)
		REQUIRE(uma_zalloc_smr(zone, i % 2 ? M_NOWAIT : M_WAITOK) != NULL);
}

static int
import_from(void *below, void **store, int count, int domain, int flags)
{
	(void)domain;
	return (int)uma_zalloc_batch(below, store, (size_t)count, flags);
}

static void
release_to(void *below, void **store, int count)
{
	uma_zfree_batch(below, store, (size_t)count);
}

static uma_zone_t
layer_on(uma_zone_t below)
{
	return uma_zcache_create(
	    "layer", ITEM_BYTES, NULL, NULL, NULL, NULL, import_from, release_to, below, 0);
}

static int
attach(void *item, int size, int flags)
{
	(void)size;
	return (*(void **)item = uma_zalloc(supplier, flags)) != NULL ? 0 : ENOMEM;
}

static void
detach(void *item, int size)
{
	(void)size;
	uma_zfree(supplier, *(void **)item);
	*(void **)item = NULL;
}

static int
attach_if_bare(void *item, int size, void *arg, int flags)
{
	(void)arg;
	return *(void **)item != NULL ? 0 : attach(item, size, flags);
}

static uma_zone_t
limited_supplier(void)
{
	supplier = plain_zone("supplier", ITEM_BYTES);
	uma_zone_set_max(supplier, SUPPLY);
	return supplier;
}

static uma_zone_t
packet_zone(void)
{
	return uma_zsecond_create(
	    "packets", NULL, NULL, attach, detach, flagged_zone(64, UMA_ZONE_MAXBUCKET));
}

static void
items_held_by_zinit_are_recalled(void)
{
	limited_supplier();
	zone = packet_zone();
	require_all_either_way(zone, zone);
	require_all_either_way(zone, supplier);
	require_all_either_way(zone, packet_zone());
}

/* A first bucket asks for more than the limit. */
static void
a_fill_does_not_sleep_for_what_it_holds(void)
{
	limited_supplier();
	REQUIRE(uma_zalloc(layer_on(packet_zone()), M_WAITOK) != NULL);
	REQUIRE(uma_zalloc(packet_zone(), M_WAITOK) != NULL);
	REQUIRE(uma_zalloc_batch(packet_zone(), items, MOST_ITEMS, M_WAITOK) == SUPPLY - 2);
}

static void
items_held_by_empty_slabs_are_recalled(void)
{
	supplier = plain_zone("supplier", ITEM_BYTES);
	zone = uma_zcreate("holder", 1024, NULL, NULL, attach, detach, UMA_ALIGN_PTR, 0);
	uma_zone_set_max(supplier, (int)(3 * stats_of(zone).ipers));
	require_all_either_way(zone, supplier);
}

static void
items_that_no_import_attached_are_recalled(void)
{
	limited_supplier();
	zone = uma_zcreate("holder", 64, attach_if_bare, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
	uma_zone_set_zfini(zone, detach);
	burst(zone, SUPPLY / 2);
	take_turn(new_cpu());
	require_all_from(supplier, SUPPLY, M_NOWAIT);
}

static void
a_chain_is_followed_both_ways(void)
{
	uma_zone_t bottom = zone_on_one_slab(0), middle = layer_on(layer_on(bottom));

	supplier = middle;
	zone = packet_zone();
	require_all_either_way(zone, bottom);
	require_all_either_way(middle, zone);
	require_all_either_way(zone, layer_on(bottom));
}

static size_t zfinis;

static void
count_zfini(void *item, int size)
{
	(void)item, (void)size;
	zfinis++;
}

static void
an_unrelated_zone_is_soon_left_alone(void)
{
	zone = plain_zone("unrelated", 64);
	uma_zone_set_zfini(zone, count_zfini);
	allocate_all(limited_supplier(), items, MOST_ITEMS, M_NOWAIT);
	for (size_t round = 0; round < 100; round++) {
		burst(zone, 100);
		REQUIRE(uma_zalloc(supplier, M_NOWAIT) == NULL);
	}
	REQUIRE(zfinis < 2000 && stats_of(zone).cpu_items != 0);
}

/* The clock is stepped, so no idle sweep comes to the rescue. */
static void
a_free_to_a_holder_wakes_a_sleeper(void)
{
	/* Such a zone stops caching, and the kernel's policy strands what it had cached before. */
	if (!conf.policy.recall_at_limit)
		skip_without_membarrier();
	limited_supplier();
	zone = packet_zone();
	REQUIRE(allocate_all(zone, items, MOST_ITEMS, M_NOWAIT) == SUPPLY);
	pthread_t sleeper = start_thread(allocate_one, supplier);

	while (!uma_zone_exhausted(supplier))
		sched_yield();
	uma_zfree(zone, items[0]);
	REQUIRE(join_thread(sleeper) != NULL);
}

#define RIVALS 4
static size_t share;

static void
use_share(void *from)
{
	void *own[MOST_ITEMS];

	for (size_t round = 0; round < 300; round++) {
		size_t count = 1 + round * 7 % share;

		REQUIRE(allocate_all(from, own, count, round % 2 ? M_NOWAIT : M_WAITOK) == count);
		sched_yield();
		free_each(from, own, count);
	}
}

static void
busy_threads_within_their_shares_are_never_refused(void)
{
	uma_zone_t sourced = zone_on_one_slab(0);
	struct crowd crowd;

	skip_without_membarrier();
	limited_supplier();
	const uma_zone_t zones[] = { sourced, layer_on(sourced), packet_zone() };

	share = min_size(stats_of(sourced).ipers, SUPPLY) / RIVALS;
	for (size_t i = 0; i < LENGTH(zones); i++) {
		crowd_race(&crowd, RIVALS, use_share, zones[i]);
		crowd_dismiss(&crowd);
	}
}

static uma_vcpu_t late_cpu;
static struct crowd binder;

static void
bind_late_cpu(void *unused)
{
	(void)unused;
	uma_vcpu_bind(late_cpu);
}

static void
zfini_that_binds(void *item, int size)
{
	(void)item, (void)size;
	if (zfinis++ == 0)
		crowd_gather(&binder, 1, bind_late_cpu, NULL);
}

/* Sweeps rob the newest virtual CPU first. */
static void
a_cpu_that_is_bound_during_a_recall_is_robbed(void)
{
	skip_without_membarrier();
	zone = plain_zone("limited", 64);
	uma_zone_set_max(zone, 2000);
	uma_zone_set_zfini(zone, zfini_that_binds);
	take_turn(late_cpu = new_cpu());
	cache_some(zone);
	take_turn(new_cpu());
	cache_some(zone);
	cache_recall(zone);
	REQUIRE(zfinis != 0 && stats_of(zone).cpu_items == 0);
}

static void
a_second_sweep_makes_its_own_fence(void)
{
	static struct crowd first, second;

	skip_without_membarrier();
	zone = plain_zone("idle", 64);
	struct sweep sweep = { .zone = zone, .domain = UMA_ANYDOMAIN };

	crowd_gather(&first, 1, cache_some, zone);
	caches_purge_idle(&(struct sweep){ .zone = zone, .domain = UMA_ANYDOMAIN });
	caches_purge_idle(&sweep); /* It fences, to rob the first thread. */
	crowd_gather(&second, 1, cache_some, zone);
	caches_purge_idle(&sweep);
	caches_purge_idle(&sweep);
	REQUIRE(stats_of(zone).cpu_items == 0);
}

static void
a_new_policy_keeps_maxcache(void)
{
	struct uma_policy policy;

	for (int limit = 0; limit <= 100000; limit += 100000) {
		zone = plain_zone("bounded", 64);
		uma_zone_set_max(zone, limit);
		uma_zone_set_maxcache(zone, 40);
		uma_zone_get_policy(zone, &policy);
		policy.bucket_start_bytes = 8 * KIB;
		uma_zone_set_policy(zone, &policy);
		burst(zone, 1000);
		REQUIRE(stats_of(zone).cpu_items + stats_of(zone).bucket_items <= 40);
	}
}

/* Two threads whose pops fail at once can leave a lowered `top` in the shared table. */
static void
a_reused_slot_is_blank_for_threads_without_a_table(void)
{
	zone = plain_zone("brief", 64);
	unsigned slot = zone->slot;

	cache_of(&vcpu_placeholder, slot)->fast.top = -sizeof(void *);
	uma_zdestroy(zone);
	smr_t smr = smr_create("heir", 0, 0);

	REQUIRE(smr->slot == slot);
	uma_vcpu_bind(new_cpu());
	smr_enter(smr);
	REQUIRE(vcpu_has_table(vcpu_current()) && epoch_in_section(smr));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(m_novm_finds_items_in_any_cache, DEFAULTS),
		POLICY_TEST(m_novm_runs_no_callback_of_another_keg, DEFAULTS),
		POLICY_TEST(a_page_source_is_not_asked_for_more_than_is_in_use, DEFAULTS),
		POLICY_TEST(zones_on_one_keg_get_each_others_items, DEFAULTS),
		POLICY_TEST(zones_on_one_page_source_get_each_others_slabs, DEFAULTS),
		POLICY_TEST(retired_items_serve_a_page_source_too, DEFAULTS),
		POLICY_TEST(items_held_by_zinit_are_recalled, DEFAULTS),
		POLICY_TEST(a_fill_does_not_sleep_for_what_it_holds, DEFAULTS),
		POLICY_TEST(a_fill_does_not_sleep_for_what_it_holds, FREEBSD),
		POLICY_TEST(items_held_by_empty_slabs_are_recalled, DEFAULTS),
		POLICY_TEST(items_that_no_import_attached_are_recalled, DEFAULTS),
		POLICY_TEST(a_chain_is_followed_both_ways, DEFAULTS),
		POLICY_TEST(an_unrelated_zone_is_soon_left_alone, DEFAULTS),
		POLICY_TEST(a_free_to_a_holder_wakes_a_sleeper, DEFAULTS),
		POLICY_TEST(a_free_to_a_holder_wakes_a_sleeper, FREEBSD),
		POLICY_TEST(busy_threads_within_their_shares_are_never_refused, DEFAULTS),
		POLICY_TEST(a_cpu_that_is_bound_during_a_recall_is_robbed, DEFAULTS),
		POLICY_TEST(a_second_sweep_makes_its_own_fence, DEFAULTS),
		POLICY_TEST(a_new_policy_keeps_maxcache, DEFAULTS),
		POLICY_TEST(a_reused_slot_is_blank_for_threads_without_a_table, DEFAULTS),
	};

	return RUN_TESTS(tests);
}
