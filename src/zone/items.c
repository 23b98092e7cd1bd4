/*
 * items.c: items entering and leaving a zone, with zinit and zfini.
 */
#include "pool/hook.h"
#include "zone/limit.h"
#include "zone/zone.h"

static void
release_bare(struct uma_zone *zone, void **items, size_t count)
{
	if (zone->keg != NULL)
		keg_release(zone->keg, items, count);
	else
		zone->release(zone->arg, items, (int)count);
}

static size_t
import_bare(struct uma_zone *zone, void **items, size_t count, int domain, int flags)
{
	if (zone->keg != NULL)
		return keg_import(zone->keg, items, count, domain, flags);
	hook_callback_depth++;
	int imported =
	    zone->import(zone->arg, items, (int)count, domain, flags & ~M_INTERNAL_FLAGS);

	hook_callback_depth--;
	if (imported < 0 || (size_t)imported > count)
		panic(
		    "zone %s: import returned %d when asked for %zu", zone->name, imported, count);
	return (size_t)imported;
}

void
zone_warm_slow(struct uma_zone *zone)
{
	atomic_store(&zone->warm, true);
	if (!zone_is_plain(zone) || zone->limit.maxaction != NULL)
		hook.call(HOOK_CALLBACKS, 0, 0);
}

size_t
zone_import(struct uma_zone *zone, void **items, size_t count, unsigned domain, int flags)
{
	bool first_touch = zone_has(zone, UMA_ZONE_FIRSTTOUCH);

	lock_check_none_held();
	zone_warm(zone);
	size_t imported =
	    import_bare(zone, items, count, first_touch ? (int)domain : UMA_ANYDOMAIN, flags);

	for (size_t i = 0; zone_watcher(zone) != NULL && i < imported; i++)
		zone_watcher(zone)->imported(zone, items[i]);
	hook_callback_depth++;
	for (size_t i = 0; zone->zinit != NULL && i < imported; i++) {
		if (zone->zinit(items[i], (int)zone->size, flags & ~M_INTERNAL_FLAGS) != 0) {
			release_bare(zone, items + i, imported - i);
			imported = i;
		}
	}
	hook_callback_depth--;
	limit_refund(zone, count - imported);
	return imported;
}

void
zone_release(struct uma_zone *zone, void **items, size_t count)
{
	lock_check_none_held();
	if (count == 0)
		return;
	hook_callback_depth++;
	for (size_t i = 0; zone->zfini != NULL && i < count; i++)
		zone->zfini(items[i], (int)zone->size);
	release_bare(zone, items, count);
	hook_callback_depth--;
	limit_refund(zone, count);
}

void
zone_destruct_retired(const struct uma_zone *zone, void *const *items, size_t count)
{
	for (size_t i = 0; zone->dtor != NULL && i < count; i++)
		zone->dtor(items[i], (int)zone->size, NULL);
	for (size_t i = 0; zone_watcher(zone) != NULL && i < count; i++)
		zone_watcher(zone)->destructed(zone, items[i]);
}
