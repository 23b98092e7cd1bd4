/*
 * misuse_test.c: each mistake aborts with a line that names the zone and the cause.
 */
#include <signal.h>
#include <uma/kmalloc.h>
#include <uma/smr.h>
#include <unistd.h>

#include "support/zone.h"

/* Runs the statements in a child, which must abort and say `text`. */
#define ABORTS(text, ...)                                       \
	do {                                                    \
		if (child_fork()) {                             \
			__VA_ARGS__;                            \
			_exit(EXIT_SUCCESS);                    \
		}                                               \
		assert_aborted_in_one_line(child_wait(), text); \
	} while (0)

static void
assert_aborted_in_one_line(const struct child *child, const char *text)
{
	assert_child_ended(child, SIGNAL_STATUS(SIGABRT), text);
	if (!IS_EMULATED()) /* qemu adds a line. */
		assert_string_equal(strchr(child->err, '\n'), "\n");
}

static int
overreport(void *arg, void **store, int count, int domain, int flags)
{
	(void)arg, (void)store, (void)domain, (void)flags;
	return count + 1;
}

static void
ignore(void *arg, void **store, int count)
{
	(void)arg, (void)store, (void)count;
}

static uma_zone_t
cache_zone(uma_import import)
{
	return uma_zcache_create("test", 8, NULL, NULL, NULL, NULL, import, ignore, NULL, 0);
}

static void
impossible_zone_is_refused(NO_STATE)
{
	ABORTS("zone test: item size 0", flagged_zone(0, 0));
	ABORTS("zone test: item size 1073741825", flagged_zone(GIB + 1, 0));
	ABORTS("zone z: alignment mask 0x8 ", uma_zcreate("z", 8, NULL, NULL, NULL, NULL, 8, 0));
	ABORTS("zone z: alignment mask", uma_zcreate("z", 8, NULL, NULL, NULL, NULL, -1, 0));
	ABORTS("zone test: a per-CPU item has at most", flagged_zone(4097, UMA_ZONE_PCPU));
	ABORTS("zone test: unknown zone flags", flagged_zone(8, 1u << 30));
	ABORTS("zone test: UMA_ZONE_SECONDARY is for", flagged_zone(8, UMA_ZONE_SECONDARY));
	ABORTS("it needs an import and a release", cache_zone(NULL));
	ABORTS("zone a?[2J?b: item size", plain_zone("a\033[2J\nb", 0));
	ABORTS("there is none for 12 bytes", uma_pcpu_zone(12));
	ABORTS("0x40 is not one less than", uma_set_cache_align_mask(64));
}

static void
contradictory_zone_flags_are_refused(NO_STATE)
{
	static const uint32_t pairs[] = { UMA_ZONE_NOBUCKET | UMA_ZONE_MAXBUCKET,
		UMA_ZONE_FIRSTTOUCH | UMA_ZONE_ROUNDROBIN, UMA_ZONE_VM | UMA_ZONE_NOTOUCH,
		UMA_ZONE_VM | UMA_ZONE_PCPU, UMA_ZONE_PCPU | UMA_ZONE_CACHESPREAD,
		UMA_ZONE_NOTOUCH | UMA_ZONE_ZINIT };

	for (size_t i = 0; i < LENGTH(pairs); i++)
		ABORTS(" contradicts UMA_ZONE_", flagged_zone(8, pairs[i]));
}

static void
bad_allocation_flags_are_refused_even_with_items_cached(NO_STATE)
{
	uma_zone_t zone = flagged_zone(8, 0);
	void *item;

	burst(zone, 10);
	ABORTS("test: allocation flags 0: exactly one of", uma_zalloc(zone, 0));
	ABORTS("exactly one of", uma_zalloc(zone, M_WAITOK | M_NOWAIT));
	ABORTS("exactly one of", uma_zalloc_batch(zone, &item, 1, M_ZERO));
	ABORTS("M_NOVM contradicts M_WAITOK", uma_zalloc(zone, M_WAITOK | M_NOVM));
	ABORTS("M_EXEC is not supported", uma_zalloc(zone, M_WAITOK | M_EXEC));
}

static void
cold_only_calls_refuse_a_used_zone(NO_STATE)
{
	uma_zone_t zone = flagged_zone(8, 0);

	ABORTS("already has slabs", uma_prealloc(zone, 1), uma_zone_set_init(zone, NULL));
	burst(zone, 1);
#define TOO_LATE(call, value) \
	ABORTS("zone test: " #call ": the zone has already been used", call(zone, value))
	TOO_LATE(uma_zone_set_max, 1);
	TOO_LATE(uma_zone_reserve, 1);
	TOO_LATE(uma_zone_reserve_kva, 1);
	TOO_LATE(uma_zone_set_warning, "");
	TOO_LATE(uma_zone_set_maxaction, NULL);
	TOO_LATE(uma_zone_set_init, NULL);
	TOO_LATE(uma_zone_set_fini, NULL);
	TOO_LATE(uma_zone_set_zinit, NULL);
	TOO_LATE(uma_zone_set_zfini, NULL);
	TOO_LATE(uma_zone_set_allocf, NULL);
	TOO_LATE(uma_zone_set_freef, NULL);
	TOO_LATE(uma_zone_set_smr, smr_create("late", 0, 0));
}

static void
calls_on_the_wrong_kind_of_zone_are_refused(NO_STATE)
{
	uma_zone_t plain = flagged_zone(8, 0), smr = flagged_zone(8, UMA_ZONE_SMR);
	uma_zone_t cache = cache_zone(overreport);

	ABORTS("uma_prealloc: a cache zone has no keg", uma_prealloc(cache, 1));
	ABORTS("no keg to share", uma_zsecond_create("s", NULL, NULL, NULL, NULL, cache));
	ABORTS("zone test: import returned 255", uma_zalloc(cache, M_WAITOK));
	ABORTS("uma_zalloc: an SMR zone takes only", uma_zalloc(smr, M_WAITOK));
	ABORTS("uma_zfree: an SMR zone takes only", uma_zfree(smr, uma_zalloc_smr(smr, M_WAITOK)));
	ABORTS("uma_zalloc_smr: the zone has no SMR", uma_zalloc_smr(plain, M_WAITOK));
	ABORTS("uma_zfree_smr: the zone has no SMR", uma_zfree_smr(plain, &plain));
	ABORTS("already has SMR", uma_zone_set_smr(smr, uma_zone_get_smr(smr)));
	ABORTS("not per-CPU", uma_zalloc_pcpu(plain, M_WAITOK));
	ABORTS("needs uma_zalloc_pcpu", uma_zalloc(pcpu_zone_8, M_WAITOK | M_ZERO));
	ABORTS("not first-touch", uma_zalloc_domain(cache, NULL, 0, M_WAITOK));
	ABORTS("destroy its secondary zones first",
	    uma_zsecond_create("s", NULL, NULL, NULL, NULL, plain), uma_zdestroy(plain));
	ABORTS("a freef but no allocf", uma_zone_set_freef(plain, source_free), burst(plain, 1));
}

static void
values_out_of_range_are_refused(NO_STATE)
{
	uma_zone_t zone = flagged_zone(8, 0);

	ABORTS("uma_zone_set_max: the count is negative", uma_zone_set_max(zone, -1));
	ABORTS("no such domain", uma_zalloc_domain(zone, NULL, 99, M_WAITOK));
	ABORTS("test: unknown reclaim request 9", uma_zone_reclaim(zone, 9));
	ABORTS("no domain 99 to reclaim", uma_reclaim_domain(UMA_RECLAIM_TRIM, 99));
	ABORTS("there is no domain 99", uma_vcpu_create(99));
	ABORTS("SMR s: unknown flags", smr_create("s", 0, 4));
	ABORTS("temp: alignment 3 is not", uma_kmalloc_aligned(8, 3, UMA_M_TEMP, M_WAITOK));
	ABORTS("bytes overflow", uma_kmallocarray(SIZE_MAX, 2, UMA_M_TEMP, M_NOWAIT));
	ABORTS("temp: it has allocated no block", uma_kfree(zone, UMA_M_TEMP));
}

static void
read_section_may_not_free_advance_or_wait(NO_STATE)
{
	uma_zone_t zone = flagged_zone(8, UMA_ZONE_SMR);
	smr_t smr = uma_zone_get_smr(zone);

	ABORTS("called in a read section", smr_enter(smr),
	    uma_zfree_smr(zone, uma_zalloc_smr(zone, M_NOWAIT)));
	ABORTS("SMR test: cannot advance inside", smr_enter(smr), smr_advance(smr));
	ABORTS("SMR test: cannot synchronize inside", smr_enter(smr), smr_synchronize(smr));
	ABORTS("the item is NULL", uma_zfree_smr(zone, NULL));
}

static void
bad_free_is_caught_when_it_reaches_the_slab(NO_STATE)
{
	uma_zone_t zone = flagged_zone(64, UMA_ZONE_NOBUCKET);
	char *item = uma_zalloc(zone, M_WAITOK);

	ABORTS("duplicate free of", uma_zfree(zone, item), uma_zfree(zone, item));
	ABORTS("unaligned free of", uma_zfree(zone, item + 8));
	ABORTS("invalid free of", uma_zfree(zone, uma_zalloc(flagged_zone(64, 0), M_WAITOK)));
}

static void
m_waitok_aborts_when_the_source_keeps_refusing(NO_STATE)
{
	ABORTS("test: no memory for", source.refuses = true,
	    uma_zalloc(with_source(flagged_zone(8, 0)), M_WAITOK));
}

static void
bound_virtual_cpu_cannot_be_destroyed(NO_STATE)
{
	uma_vcpu_t cpu = new_cpu();

	ABORTS("is bound to a thread", uma_vcpu_bind(cpu), uma_vcpu_destroy(cpu));
	ABORTS("is already destroyed", uma_vcpu_destroy(cpu), uma_vcpu_destroy(cpu));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(impossible_zone_is_refused),
		cmocka_unit_test(contradictory_zone_flags_are_refused),
		cmocka_unit_test(bad_allocation_flags_are_refused_even_with_items_cached),
		cmocka_unit_test(cold_only_calls_refuse_a_used_zone),
		cmocka_unit_test(calls_on_the_wrong_kind_of_zone_are_refused),
		cmocka_unit_test(values_out_of_range_are_refused),
		cmocka_unit_test(read_section_may_not_free_advance_or_wait),
		cmocka_unit_test(bad_free_is_caught_when_it_reaches_the_slab),
		cmocka_unit_test(m_waitok_aborts_when_the_source_keeps_refusing),
		cmocka_unit_test(bound_virtual_cpu_cannot_be_destroyed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
