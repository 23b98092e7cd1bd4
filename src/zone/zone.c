/*
 * zone.c: making and unmaking a zone.
 */
#include "zone/zone.h"

#include "keg/slab.h"
#include "os/topology.h"
#include "pool/meta.h"

static_assert(sizeof(struct uma_zone) <= META_MAX_BYTES, "a zone is one record");

struct lock setup_lock;

unsigned
zone_domains(const struct uma_zone *zone)
{
	return zone_has(zone, UMA_ZONE_FIRSTTOUCH) ? topology_domains() : 1;
}

static void
set_head(struct uma_zone_head *head, unsigned alloc_slot, unsigned free_slot)
{
	/* A stale offset leads to a slow path, or leaves one item in the wrong domain. */
	__atomic_store_n(&head->alloc_offset, alloc_slot * SLOT_BYTES, __ATOMIC_RELAXED);
	__atomic_store_n(&head->free_offset, free_slot * SLOT_BYTES, __ATOMIC_RELAXED);
}

void
zone_route(struct uma_zone *zone)
{
	unsigned alloc_slot = zone->ctor == NULL ? zone->slot : SLOT_NONE;
	bool sorts_frees = zone->dtor != NULL || zone->side_slot != SLOT_NONE;

	if (zone->diverted || atomic_load(&zone->profiled) != 0) {
		set_head(&zone->heads[HEAD_PLAIN], SLOT_NONE, SLOT_NONE);
		set_head(&zone->heads[HEAD_SMR], SLOT_NONE, SLOT_NONE);
	} else if (zone->smr != NULL) {
		set_head(&zone->heads[HEAD_PLAIN], SLOT_NONE, SLOT_NONE);
		set_head(&zone->heads[HEAD_SMR], alloc_slot, zone->side_slot);
	} else {
		set_head(
		    &zone->heads[HEAD_PLAIN], alloc_slot, sorts_frees ? SLOT_NONE : zone->slot);
	}
}

static bool
add_side_slot(struct uma_zone *zone)
{
	if (zone->side_slot != SLOT_NONE)
		return true;
	zone->side_slot = zone->slot < SLOT_FIRST_SIDE ? zone->slot + SLOT_FIRST_SIDE : slot_take();
	if (zone->side_slot != SLOT_NONE)
		slot_publish(zone->side_slot, SLOT_ZONE_SIDE, zone);
	return zone->side_slot != SLOT_NONE;
}

bool
zone_add_domains(struct uma_zone *zone, unsigned domains)
{
	ASSERT(lock_is_held(LOCK_SETUP));
	if (zone->keg != NULL &&
	    !shard_sets_add(zone->keg->domains, domains, sizeof(struct keg_shard)))
		return false;
	if (domains > 1 && zone_has(zone, UMA_ZONE_FIRSTTOUCH) &&
	    !(shard_sets_add(zone->domains, domains, sizeof(struct zone_shard)) &&
		add_side_slot(zone)))
		return false;
	zone_route(zone);
	return true;
}

bool
zone_set_smr(struct uma_zone *zone, struct smr *smr)
{
	if (!add_side_slot(zone))
		return false;
	atomic_fetch_add(&smr->references, 1);
	zone->smr = smr;
	atomic_fetch_or(&zone->flags, UMA_ZONE_SMR);
	zone_route(zone);
	zone_note_callbacks(zone);
	return true;
}

void
zone_hide(struct uma_zone *zone)
{
	slot_hide(zone->slot, SLOT_ZONE_HIDDEN);
	if (zone->side_slot != SLOT_NONE)
		slot_hide(zone->side_slot, SLOT_SIDE_HIDDEN);
}

void
zone_show(struct uma_zone *zone)
{
	if (zone->side_slot != SLOT_NONE)
		slot_publish(zone->side_slot, SLOT_ZONE_SIDE, zone);
	slot_publish(zone->slot, SLOT_ZONE, zone);
}

static void
share_policy_with_keg(const struct uma_zone *zone)
{
	poke(&zone->keg->keep_empty, zone->policy.keep_empty_slabs);
	poke(&zone->keg->split_locks, zone->policy.split_locks);
}

void
zone_change_policy(struct uma_zone *zone, const struct policy *policy)
{
	const struct policy old = zone->policy;

	/* Hidden meanwhile from the helper thread, which reads the record. */
	zone_hide(zone);
	zone->policy = *policy;
	if (zone_owns_keg(zone))
		share_policy_with_keg(zone);
	if (policy->bucket_start_bytes != old.bucket_start_bytes ||
	    policy->bucket_max_bytes != old.bucket_max_bytes ||
	    policy->bucket_max_items != old.bucket_max_items ||
	    policy->grow_on_traffic < old.grow_on_traffic)
		zone_refit(zone);
	zone_show(zone);
}

static bool
attach_keg(struct uma_zone *zone, const struct zone_args *args)
{
	const struct keg_args keg_args = { .name = zone->name,
		.size = args->size,
		.align = args->align,
		.least_slab_bytes = args->policy->slab_bytes,
		.as_kernel = args->policy->kernel_slabs,
		.may_stagger = args->policy->stagger_items,
		.flags = args->flags,
		.watcher = args->watcher,
		.tag = (uint16_t)(args->slot < SLOT_FIRST_BUCKET ? args->slot * SLOT_BYTES : 0) };

	if (args->keg != NULL) {
		zone->keg = args->keg;
		atomic_fetch_add(&zone->keg->secondaries, 1);
		poke(&zone->family, zone_join_family(zone->keg->primary));
		return true;
	}
	zone->keg = keg_create(&keg_args);
	if (zone->keg == NULL)
		return false;
	zone->keg->primary = zone;
	/* New slabs are zeroed anyway. */
	zone->keg->init = args->flags & UMA_ZONE_ZINIT ? NULL : args->init;
	zone->keg->fini = args->fini;
	share_policy_with_keg(zone);
	return true;
}

struct uma_zone *
zone_create(const struct zone_args *args)
{
	ASSERT(lock_is_held(LOCK_SETUP));
	struct uma_zone *zone = meta_alloc(sizeof(*zone));
	uint32_t flags = args->flags & ~(uint32_t)UMA_ZONE_SMR;

	if (zone == NULL)
		return NULL;
	name_copy(zone->name, args->name);
	poke(&zone->flags, flags | (args->ctor != NULL || args->dtor != NULL ? ZONE_CTORDTOR : 0));
	zone->size = args->size;
	zone->diverted = args->diverted;
	zone->ctor = args->ctor;
	zone->dtor = args->dtor;
	zone->zinit = args->zinit;
	zone->zfini = args->zfini;
	zone->import = args->import;
	zone->release = args->release;
	zone->arg = args->arg;
	zone->policy = *args->policy;
	zone->domains[0].first = &zone->first_shard.shard;
	zone->slot = args->slot != SLOT_NONE ? args->slot : slot_take();
	zone_fit_limit(zone, 0);
	if (zone->slot == SLOT_NONE || (!(flags & ZONE_CACHE) && !attach_keg(zone, args)) ||
	    !zone_add_domains(zone, topology_domains()) ||
	    (args->smr != NULL && !zone_set_smr(zone, args->smr))) {
		if (zone->side_slot != SLOT_NONE)
			slot_hide(zone->side_slot, SLOT_WITHDRAWN);
		zone_destroy(zone);
		return NULL;
	}
	zone_note_callbacks(zone);
	slot_publish(zone->slot, SLOT_ZONE, zone);
	return zone;
}

void
zone_destroy(struct uma_zone *zone)
{
	if (zone_owns_keg(zone))
		keg_destroy(zone->keg);
	else if (zone->keg != NULL)
		atomic_fetch_sub(&zone->keg->secondaries, 1);
	else
		family_dissolve(zone_family(zone));
	if (zone->smr != NULL)
		epoch_release(zone->smr);
	shard_sets_destroy(zone->domains);
	if (zone->side_slot != SLOT_NONE)
		slot_give_back(zone->side_slot);
	if (zone->slot >= SLOT_FIRST_FREE)
		slot_give_back(zone->slot);
	zone_forget_growth(zone);
	meta_free(zone);
}

bool
zone_has_callbacks(const struct uma_zone *zone)
{
	return zone->keg == NULL || zone->zfini != NULL ||
	    (zone->smr != NULL && zone->dtor != NULL);
}

bool
zone_is_plain(const struct uma_zone *zone)
{
	return !zone_has_callbacks(zone) && zone->keg->fini == NULL && zone->keg->freef == NULL;
}

unsigned
zone_join_family(struct uma_zone *zone)
{
	unsigned family = zone_family(zone);

	if (family != NO_FAMILY)
		return family;
	unsigned founded = family_found();

	if (!atomic_compare_exchange_strong(&zone->family, &family, founded)) {
		family_dissolve(founded);
		return family;
	}
	if (zone->keg != NULL)
		poke(&zone->keg->family, founded);
	return founded;
}

void
zone_note_callbacks(struct uma_zone *zone)
{
	if (!zone_is_plain(zone))
		family_suspect(zone_join_family(zone));
	else if (zone->zinit != NULL || zone->keg->init != NULL || zone->keg->allocf != NULL)
		zone_join_family(zone);
}

int
zone_item_domain(const struct uma_zone *zone, const void *item)
{
	if (zone->keg == NULL || !keg_is_hashed(zone->keg))
		return pool_domain_of(item);
	const struct slab *slab = slab_hash_find(zone->keg, item);

	return slab != NULL ? slab->domain : -1;
}
