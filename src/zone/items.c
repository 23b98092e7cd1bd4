/*
 * items.c: items entering and leaving a zone, with zinit and zfini.
 */
#include "keg/callback.h"
#include "zone/limit.h"
#include "zone/zone.h"

static void
release_bare(struct uma_zone *zone, void **items, size_t count)
{
	if (zone->keg != NULL) {
		keg_release(zone->keg, items, count);
		return;
	}
	const struct callback_frame frame = callback_begin(zone_family(zone));

	zone->release(zone->arg, items, (int)count);
	callback_end(&frame, count);
}

static size_t
import_from_keg(struct uma_zone *zone, void **items, size_t count, int domain, int flags)
{
	struct keg *keg = zone->keg;

	/* Counting the free items reads every shard. */
	if (!zone->policy.fill_buckets)
		count =
		    policy_import_from_one_slab(count, keg_free_items(keg), keg->layout.slab_items);
	size_t got = keg_import(keg, items, count, domain, flags);

	if (got == 0 && zone->policy.retry_import)
		got = keg_import(keg, items, count, domain, without_waiting(flags) | M_NOVM);
	return got;
}

static size_t
import_bare(struct uma_zone *zone, void **items, size_t count, int domain, int flags)
{
	if (zone->keg != NULL)
		return import_from_keg(zone, items, count, domain, flags);
	const struct callback_frame frame = callback_begin(zone_family(zone));
	int imported =
	    zone->import(zone->arg, items, (int)count, domain, flags & ~M_INTERNAL_FLAGS);

	callback_end(&frame, 0);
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
		upcalls.callbacks_in_use();
}

/* Returns how many items it accepted, and releases the rest. */
static size_t
run_zinit(struct uma_zone *zone, void **items, size_t count, int flags)
{
	const struct callback_frame frame = callback_begin(zone_family(zone));
	size_t done = 0;

	while (done < count &&
	    zone->zinit(items[done], (int)zone->size, flags & ~M_INTERNAL_FLAGS) == 0) {
		/* It must not sleep for a supplier's items that it has taken itself. */
		if (done++ == 0 && family_has_suppliers(zone_family(zone)))
			flags = without_waiting(flags);
	}
	callback_end(&frame, 0);
	if (done < count)
		release_bare(zone, items + done, count - done);
	return done;
}

size_t
zone_import(struct uma_zone *zone, void **items, size_t count, unsigned domain, int flags)
{
	bool first_touch = zone_has(zone, UMA_ZONE_FIRSTTOUCH);

	ASSERT(no_lock_is_held());
	zone_warm(zone);
	size_t imported =
	    import_bare(zone, items, count, first_touch ? (int)domain : UMA_ANYDOMAIN, flags);

	for (size_t i = 0; zone_watcher(zone) != NULL && i < imported; i++)
		zone_watcher(zone)->imported(zone, items[i]);
	if (zone->zinit != NULL)
		imported = run_zinit(zone, items, imported, flags);
	limit_refund(zone, count - imported);
	return imported;
}

void
zone_release(struct uma_zone *zone, void **items, size_t count)
{
	ASSERT(no_lock_is_held());
	if (count == 0)
		return;
	if (zone->zfini != NULL) {
		const struct callback_frame frame = callback_begin(zone_family(zone));

		for (size_t i = 0; i < count; i++)
			zone->zfini(items[i], (int)zone->size);
		callback_end(&frame, count);
	}
	release_bare(zone, items, count);
	limit_refund(zone, count);
}

void
zone_destruct_retired(const struct uma_zone *zone, void *const *items, size_t count)
{
	if (zone->dtor != NULL) {
		const struct callback_frame frame = callback_begin(zone_family(zone));

		for (size_t i = 0; i < count; i++)
			zone->dtor(items[i], (int)zone->size, NULL);
		callback_end(&frame, count);
	}
	for (size_t i = 0; zone_watcher(zone) != NULL && i < count; i++)
		zone_watcher(zone)->destructed(zone, items[i]);
}
