/*
 * numa_test.c: domains, on the synthetic topology in HWLOC_SYNTHETIC, with $DOMAINS nodes.
 */
#include <uma/malloc.h>

#include "support/zone.h"

#define ITEMS 3000
/* With large pages the heap grows enough to empty the caches that a test has just filled. */
#define NO_SWEEPS DEFAULTS ",growth_sweeps=off"

static unsigned domains;
static uma_vcpu_t cpus[UMA_MAX_DOMAINS];
static void *items[ITEMS];

static void
create_cpus(void)
{
	const char *expected = getenv("DOMAINS");

	assert_non_null(expected);
	domains = uma_ndomains();
	assert_int_equal(domains, strtoul(expected, NULL, 10));
	for (unsigned i = 0; i < domains; i++)
		assert_non_null(cpus[i] = uma_vcpu_create(i));
}

static void
check_local(uma_zone_t zone, unsigned domain)
{
	take_turn(cpus[domain]);
	allocate_each(zone, items, ITEMS, M_WAITOK);
	for (size_t i = 0; i < ITEMS; i++)
		assert_int_equal(uma_item_domain(items[i]), domain);
}

static void
foreign_item_is_not_handed_out_where_it_was_freed(void)
{
	create_cpus();
	uma_zone_t zone = flagged_zone(64, 0);

	for (unsigned i = 0; i < 2 * domains; i++) {
		check_local(zone, i % domains);
		take_turn(cpus[(i + 1) % domains]);
		uint64_t crossed = stats_of(zone).xdomain;

		uma_zfree(zone, items[0]);
		if (i == 0)
			assert_int_equal(stats_of(zone).xdomain, 0);
		uma_zfree_batch(zone, items + 1, ITEMS - 1);
		assert_true(stats_of(zone).xdomain > crossed);
	}
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	assert_int_equal(stats_of(zone).xdomain, 2 * domains * ITEMS);
	assert_int_equal(uma_zone_memory(zone), 0);
}

static void
mixed_items_each_go_back_to_their_own_domain(void)
{
	create_cpus();
	uma_zone_t zone = flagged_zone(64, 0);

	take_turn(cpus[0]);
	for (unsigned i = 0; i < ITEMS; i++) {
		items[i] = uma_zalloc_domain(zone, NULL, (int)(i % domains), M_WAITOK);
		assert_int_equal(uma_item_domain(items[i]), i % domains);
	}
	free_each(zone, items, ITEMS);
	for (unsigned i = 0; i < domains; i++) {
		assert_int_not_equal(stats_of(zone).domains[i].pages, 0);
		check_local(zone, i);
		free_each(zone, items, ITEMS);
	}
	uma_zdestroy(zone);
}

static void
round_robin_spreads_items_over_every_domain(void)
{
	create_cpus();
	uma_zone_t zone = flagged_zone(64, UMA_ZONE_ROUNDROBIN);
	unsigned counts[UMA_MAX_DOMAINS] = {};

	allocate_each(zone, items, ITEMS, M_WAITOK);
	for (size_t i = 0; i < ITEMS; i++)
		counts[uma_item_domain(items[i])]++;
	for (unsigned i = 0; i < domains; i++)
		assert_in_range(counts[i], ITEMS / domains * 3 / 4, ITEMS / domains * 5 / 4);
	free_each(zone, items, ITEMS);
	assert_int_equal(stats_of(zone).xdomain, 0);
}

static void
reclaim_can_be_narrowed_to_a_domain(void)
{
	create_cpus();
	uma_zone_t zone = flagged_zone(64, 0);

	for (unsigned i = 0; i < domains; i++) {
		take_turn(cpus[i]);
		burst(zone, ITEMS);
	}
	uma_reclaim_domain(UMA_RECLAIM_DRAIN_CPU, 1);
	for (unsigned i = 0; i < domains; i++)
		assert_int_equal(stats_of(zone).domains[i].pages == 0, i == 1);
}

static void
limit_recalls_items_from_cross_buckets(void)
{
	create_cpus();
	uma_zone_t zone = flagged_zone(64, 0);

	uma_zone_set_max(zone, 1000);
	for (unsigned i = 0; i < domains; i++) {
		take_turn(cpus[i]);
		allocate_each(zone, items, 7, M_NOWAIT);
		take_turn(cpus[(i + 1) % domains]);
		free_each(zone, items, 7);
	}
	assert_int_equal(allocate_all(zone, items, ITEMS, M_NOWAIT), 1000);
}

static void
page_source_is_told_the_domain_and_other_domains_stand_in(void)
{
	create_cpus();
	uma_zone_t zone = with_source(flagged_zone(64, UMA_ZONE_NOBUCKET));

	take_turn(cpus[1]);
	burst(zone, 1);
	assert_int_equal(source.domain, 1);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	uma_prealloc(zone, 1);
	source.refuses = true;
	for (unsigned i = 0; i < domains; i++) {
		take_turn(cpus[i]);
		assert_non_null(items[i] = uma_zalloc(zone, M_NOWAIT));
	}
	free_each(zone, items, domains);
	uma_zdestroy(zone);
}

/* M_WAITOK must not abort while another domain has a free item. */
static void
m_waitok_takes_a_far_item_when_no_slab_can_be_made(void)
{
	create_cpus();
	uma_zone_t zone = with_source(flagged_zone(64, UMA_ZONE_NOBUCKET));

	uma_prealloc(zone, 1);
	source.refuses = true;
	for (unsigned i = 0; i < domains; i++) {
		take_turn(cpus[i]);
		assert_non_null(uma_zalloc(zone, M_WAITOK));
	}
}

static void
reserved_space_serves_every_domain_up_to_the_limit(void)
{
	create_cpus();
	uma_zone_t zone = flagged_zone(64, 0);

	assert_true(uma_zone_reserve_kva(zone, 1));
	for (int i = 0; i < uma_zone_get_max(zone); i++) {
		take_turn(cpus[(unsigned)i % domains]);
		assert_non_null(uma_zalloc(zone, i % 3 == 0 ? M_NOWAIT : M_WAITOK));
	}
	assert_null(uma_zalloc(zone, M_NOWAIT));
}

static void
smr_items_return_to_their_domains(void)
{
	create_cpus();
	uma_zone_t zone = flagged_zone(64, UMA_ZONE_SMR);

	for (unsigned i = 0; i < 100000; i++) {
		take_turn(cpus[i % domains]);
		void *item = uma_zalloc_smr(zone, M_WAITOK);

		assert_int_equal(uma_item_domain(item), i % domains);
		take_turn(cpus[0]);
		uma_zfree_smr(zone, item);
	}
	assert_true(uma_zone_memory(zone) < 4 * MIB);
	uma_zdestroy(zone);
}

static void
malloc_serves_the_callers_domain(void)
{
	create_cpus();
	for (size_t size = 16; size <= 4 * MIB; size *= 8) {
		for (unsigned i = 0; i < 2 * domains; i++) {
			take_turn(cpus[i % domains]);
			void *block = uma_malloc(size);

			assert_int_equal(uma_item_domain(block), i % domains);
			take_turn(cpus[(i + 1) % domains]);
			uma_mfree(block);
		}
	}
}

static void
numa_off_leaves_one_domain(void)
{
	assert_int_equal(uma_ndomains(), 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(foreign_item_is_not_handed_out_where_it_was_freed, DEFAULTS),
		POLICY_TEST(mixed_items_each_go_back_to_their_own_domain, NO_SWEEPS),
		POLICY_TEST(round_robin_spreads_items_over_every_domain, DEFAULTS),
		POLICY_TEST(reclaim_can_be_narrowed_to_a_domain, NO_SWEEPS),
		POLICY_TEST(limit_recalls_items_from_cross_buckets, DEFAULTS),
		POLICY_TEST(page_source_is_told_the_domain_and_other_domains_stand_in, DEFAULTS),
		POLICY_TEST(m_waitok_takes_a_far_item_when_no_slab_can_be_made, DEFAULTS),
		POLICY_TEST(reserved_space_serves_every_domain_up_to_the_limit, DEFAULTS),
		POLICY_TEST(smr_items_return_to_their_domains, DEFAULTS),
		POLICY_TEST(malloc_serves_the_callers_domain, DEFAULTS),
		POLICY_TEST(numa_off_leaves_one_domain, "numa=off"),
	};

	return RUN_TESTS(tests);
}
