/*
 * headers.c: built as strict C11 and as C++17, with and without UMA_NO_INLINE. It calls every
 * inline function, so the link against libuma.so proves that each is exported.
 */
#include <uma/conf.h>
#include <uma/kmalloc.h>
#include <uma/malloc.h>
#include <uma/policy.h>
#include <uma/pressure.h>
#include <uma/profile.h>
#include <uma/smr.h>
#include <uma/stats.h>
#include <uma/vcpu.h>

static UMA_MALLOC_DEFINE(M_HEADERS, "headers", "blocks of this program");

int
main(void)
{
	uma_zone_t zone = uma_zcreate("plain", 8, NULL, NULL, NULL, NULL, UMA_ALIGNOF(long), 0);
	uma_zone_t safe =
	    uma_zcreate("smr", 8, NULL, NULL, NULL, NULL, UMA_ALIGN_CACHE, UMA_ZONE_SMR);
	smr_t smr = uma_zone_get_smr(safe);
	long *counter = (long *)uma_zalloc_pcpu(pcpu_zone_8, M_WAITOK | M_ZERO);
	struct uma_zone_stats plain_stats, safe_stats;

	uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
	uma_zfree_arg(zone, uma_zalloc_arg(zone, NULL, M_NOWAIT), NULL);
	uma_zfree_smr(safe, uma_zalloc_smr(safe, M_WAITOK));
	smr_enter(smr);
	smr_exit(smr);
	smr_lazy_enter(smr);
	smr_lazy_exit(smr);
	smr_synchronize(smr);
	uma_kfree(uma_kmalloc(1, M_HEADERS, M_WAITOK), M_HEADERS);
	uma_get_zone_stats(zone, &plain_stats);
	uma_get_zone_stats(safe, &safe_stats);
	return plain_stats.frees == 2 && safe_stats.frees == 1 && *zpcpu_get(counter) == 0 ? 0 : 1;
}
