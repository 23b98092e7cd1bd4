/*
 * zones_real.c: makes the recorded zones anew. Callbacks do nothing, but are there wherever the
 * program had them, since they decide which paths a zone takes and what it keeps.
 */
#include <uma/malloc.h>
#include <uma/smr.h>
#include <uma/stats.h>

#include "worker/worker.h"
#include "zones.h"

static const struct plan_zone *planned;
static struct played {
	uma_zone_t zone;
	bool has_smr;
} *played;

static int
construct(void *item, int size, void *arg, int flags)
{
	(void)item, (void)size, (void)arg, (void)flags;
	return 0;
}

static void
destruct(void *item, int size, void *arg)
{
	(void)item, (void)size, (void)arg;
}

static int
init(void *item, int size, int flags)
{
	return construct(item, size, NULL, flags);
}

static void
fini(void *item, int size)
{
	destruct(item, size, NULL);
}

static int
import(void *arg, void **store, int count, int domain, int flags)
{
	const struct plan_zone *zone = arg;
	int done = 0;

	(void)domain, (void)flags;
	while (done < count && (store[done] = uma_malloc(zone->size)) != NULL)
		done++;
	return done;
}

static void
release(void *arg, void **store, int count)
{
	(void)arg;
	for (int i = 0; i < count; i++)
		uma_mfree(store[i]);
}

void
zones_open(const struct plan_zone *zones, size_t count)
{
	planned = zones;
	played = scratch(count, sizeof(*played));
}

static uma_zone_t
create(const struct plan_zone *zone)
{
	uma_ctor ctor = zone->callbacks & TRACE_HAS_CTOR ? construct : NULL;
	uma_dtor dtor = zone->callbacks & TRACE_HAS_DTOR ? destruct : NULL;

	if (zone->primary != 0)
		return uma_zsecond_create(
		    zone->name, ctor, dtor, NULL, NULL, played[zone->primary].zone);
	if (zone->flags & UMA_ZFLAG_CACHE)
		return uma_zcache_create(zone->name, (int)zone->size, ctor, dtor, NULL, NULL,
		    import, release, (void *)zone, (int)(zone->flags & ~(uint32_t)UMA_ZFLAG_CACHE));
	return uma_zcreate(zone->name, zone->size, ctor, dtor, NULL, NULL,
	    (int)((1u << zone->align_log2) - 1), zone->flags);
}

/* Returns the zone, or NULL once it is gone. */
static uma_zone_t
call_on(uma_zone_t zone, enum trace_call call, int argument)
{
	switch (call) {
	case TRACE_DESTROY:
		uma_zdestroy(zone);
		return NULL;
	case TRACE_SET_MAX:
		uma_zone_set_max(zone, argument);
		break;
	case TRACE_SET_MAXCACHE:
		uma_zone_set_maxcache(zone, argument);
		break;
	case TRACE_RESERVE:
		uma_zone_reserve(zone, argument);
		break;
	case TRACE_RESERVE_KVA:
		uma_zone_reserve_kva(zone, argument);
		break;
	case TRACE_PREALLOC:
		uma_prealloc(zone, argument);
		break;
	case TRACE_RECLAIM:
		uma_zone_reclaim(zone, argument);
		break;
	case TRACE_SET_SMR:
		uma_zone_set_smr(zone, smr_create("replayed", 0, 0));
		break;
	case TRACE_SET_INIT:
		uma_zone_set_init(zone, argument != 0 ? init : NULL);
		break;
	case TRACE_SET_FINI:
		uma_zone_set_fini(zone, argument != 0 ? fini : NULL);
		break;
	case TRACE_SET_ZINIT:
		uma_zone_set_zinit(zone, argument != 0 ? init : NULL);
		break;
	case TRACE_SET_ZFINI:
		uma_zone_set_zfini(zone, argument != 0 ? fini : NULL);
		break;
	}
	return zone;
}

void
zones_call(const struct step *step)
{
	if (step->zone == 0) {
		uma_reclaim((int)step->argument);
		return;
	}
	uma_zone_t zone = step->kind == TRACE_ZCREATE
	    ? create(&planned[step->zone])
	    : call_on(played[step->zone].zone, step->call, (int)step->argument);

	played[step->zone] =
	    (struct played){ zone, zone != NULL && uma_zone_get_smr(zone) != NULL };
}

void *
zones_alloc(uint32_t zone, int flags)
{
	return played[zone].has_smr ? uma_zalloc_smr(played[zone].zone, flags)
				    : uma_zalloc(played[zone].zone, flags);
}

void
zones_free(uint32_t zone, void *item)
{
	if (played[zone].has_smr)
		uma_zfree_smr(played[zone].zone, item);
	else
		uma_zfree(played[zone].zone, item);
}

uma_zone_t
zones_handle(uint32_t zone)
{
	return played[zone].zone;
}
