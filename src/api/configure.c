/*
 * configure.c: the calls that set a zone up, and those that ask about it.
 */
#include <limits.h>

#include "api/api.h"
#include "keg/slab.h"
#include "observe/stats/collect.h"
#include "observe/trace/recorder.h"

static void
require_cold(const struct uma_zone *zone, const char *call)
{
	api_require(zone, call, !peek(&zone->warm), "the zone has already been used");
}

static struct keg *
keg_of(const struct uma_zone *zone, const char *call)
{
	api_require(zone, call, zone->keg != NULL, "a cache zone has no keg");
	return zone->keg;
}

static struct keg *
cold_keg(const struct uma_zone *zone, const char *call)
{
	api_require(zone, call, !peek(&keg_of(zone, call)->warm), "the zone has already been used");
	return zone->keg;
}

/* Slabs that exist were made under the old callbacks. */
static struct keg *
empty_keg(const struct uma_zone *zone, const char *call)
{
	api_require(zone, call, keg_bytes(cold_keg(zone, call)) == 0, "the zone already has slabs");
	return zone->keg;
}

static size_t
count_of(const struct uma_zone *zone, const char *call, int items)
{
	api_require(zone, call, items >= 0, "the count is negative");
	return (size_t)items;
}

int
uma_zone_set_max(uma_zone_t zone, int nitems)
{
	size_t items = count_of(zone, __func__, nitems);
	bool first = !zone_has(zone, ZONE_LIMIT);

	recorder_note_call(zone, TRACE_SET_MAX, items);
	/* A sweep of preallocated slabs must not end a transit that it never began. */
	if (first) {
		require_cold(zone, __func__);
		zone_hide(zone);
	}
	zone_fit_limit(zone, items);
	limit_set(zone, items);
	if (first)
		zone_show(zone);
	/* Cached items above a lowered limit must not be handed out. */
	if (items != 0 && atomic_load(&zone->limit.charged) > items)
		cache_recall(zone);
	return nitems;
}

int
uma_zone_get_max(uma_zone_t zone)
{
	return (int)min_size(peek(&zone->limit.max_items), INT_MAX);
}

void
uma_zone_set_maxcache(uma_zone_t zone, int nitems)
{
	recorder_note_call(zone, TRACE_SET_MAXCACHE, count_of(zone, __func__, nitems));
	zone_set_maxcache(zone, count_of(zone, __func__, nitems));
}

int
uma_zone_get_cur(uma_zone_t zone)
{
	struct uma_zone_stats stats;

	collect_own_zone(zone, &stats);
	return (int)min_size(stats.used, INT_MAX);
}

int
uma_zone_exhausted(uma_zone_t zone)
{
	return atomic_load(&zone->limit.sleepers) != 0;
}

size_t
uma_zone_memory(uma_zone_t zone)
{
	return zone->keg != NULL ? keg_bytes(zone->keg) : zone_cached_items(zone) * zone->size;
}

void
uma_prealloc(uma_zone_t zone, int itemcnt)
{
	recorder_note_call(zone, TRACE_PREALLOC, count_of(zone, __func__, itemcnt));
	keg_prealloc(keg_of(zone, __func__), count_of(zone, __func__, itemcnt));
}

void
uma_zone_reserve(uma_zone_t zone, int nitems)
{
	recorder_note_call(zone, TRACE_RESERVE, count_of(zone, __func__, nitems));
	poke(&cold_keg(zone, __func__)->reserve, count_of(zone, __func__, nitems));
}

int
uma_zone_reserve_kva(uma_zone_t zone, int nitems)
{
	struct keg *keg = empty_keg(zone, __func__);
	size_t slab_items = keg->layout.slab_items;
	size_t slabs = (count_of(zone, __func__, nitems) + slab_items - 1) / slab_items;

	REQUIRE(zone, !keg_is_hashed(keg), "the zone already has a page source");
	if (!slab_reserve_kva(keg, slabs))
		return 0;
	recorder_note_call(zone, TRACE_RESERVE_KVA, (size_t)nitems);
	keg->flags |= UMA_ZONE_NOFREE;
	atomic_fetch_or(&zone->flags, UMA_ZONE_NOFREE);
	limit_set(zone, slabs * slab_items);
	return 1;
}

void
uma_zone_set_warning(uma_zone_t zone, const char *warning)
{
	require_cold(zone, __func__);
	zone->limit.warning = warning;
}

void
uma_zone_set_maxaction(uma_zone_t zone, uma_maxaction_t maxaction)
{
	require_cold(zone, __func__);
	zone->limit.maxaction = maxaction;
}

void
uma_zone_set_init(uma_zone_t zone, uma_init uminit)
{
	recorder_note_call(zone, TRACE_SET_INIT, uminit != NULL);
	empty_keg(zone, __func__)->init = uminit;
	zone_note_callbacks(zone);
}

void
uma_zone_set_fini(uma_zone_t zone, uma_fini fini)
{
	recorder_note_call(zone, TRACE_SET_FINI, fini != NULL);
	empty_keg(zone, __func__)->fini = fini;
	zone_note_callbacks(zone);
}

void
uma_zone_set_zinit(uma_zone_t zone, uma_init zinit)
{
	recorder_note_call(zone, TRACE_SET_ZINIT, zinit != NULL);
	require_cold(zone, __func__);
	zone->zinit = zinit;
	zone_note_callbacks(zone);
}

void
uma_zone_set_zfini(uma_zone_t zone, uma_fini zfini)
{
	recorder_note_call(zone, TRACE_SET_ZFINI, zfini != NULL);
	require_cold(zone, __func__);
	zone->zfini = zfini;
	zone_note_callbacks(zone);
}

void
uma_zone_set_allocf(uma_zone_t zone, uma_alloc allocf)
{
	struct keg *keg = allocf != NULL ? cold_keg(zone, __func__) : empty_keg(zone, __func__);

	REQUIRE(zone, keg->hash.kva == NULL, "the zone has reserved its space");
	keg->allocf = allocf;
	zone_note_callbacks(zone);
}

void
uma_zone_set_freef(uma_zone_t zone, uma_free freef)
{
	cold_keg(zone, __func__)->freef = freef;
	zone_note_callbacks(zone);
}

void
uma_zone_set_smr(uma_zone_t zone, smr_t smr)
{
	recorder_note_call(zone, TRACE_SET_SMR, 0);
	require_cold(zone, __func__);
	REQUIRE(zone, zone->smr == NULL, "the zone already has SMR");
	REQUIRE(zone, smr != NULL, "the context is NULL");
	lock_acquire(&setup_lock, LOCK_SETUP); /* The profiler routes its inline calls too. */
	const bool has_slot = zone_set_smr(zone, smr);

	lock_release(&setup_lock);
	REQUIRE(zone, has_slot, "all slots for zones are taken");
}

smr_t
uma_zone_get_smr(uma_zone_t zone)
{
	return zone->smr;
}
