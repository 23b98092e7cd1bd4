/*
 * lists.h: a shard's slabs, listed by how many free items they have. Needs the shard's lock.
 */
#pragma once

#include "keg/slab.h"

#define LIST_SCALE_SHIFT 16

static inline struct slab *
slab_of(struct link *link)
{
	return CONTAINER_OF(link, struct slab, link);
}

static inline struct keg_shard *
slab_lock_home(const struct keg *keg, const struct slab *slab)
{
	struct keg_shard *home = shard_at(&keg->domains[slab->domain], slab->shard);

	lock_acquire(&home->shard.lock, LOCK_KEG);
	return home;
}

static inline unsigned
list_for(const struct keg *keg, const struct slab *slab)
{
	if (slab->free_items == keg->layout.slab_items)
		return SLABS_EMPTY;
	if (slab->free_items == 0)
		return SLABS_FULL;
	return SLABS_FULLEST + (slab->free_items * keg->list_scale >> LIST_SCALE_SHIFT);
}

static inline void
slab_enlist(struct keg_shard *home, struct slab *slab, unsigned list)
{
	ASSERT(lock_is_held(LOCK_KEG));
	slab->list = (uint8_t)list;
	list_push(&home->slabs[list], &slab->link);
	home->listed[list]++;
	if (list == SLABS_EMPTY)
		bump(&home->empty_slabs, 1);
}

static inline void
slab_unlist(struct keg_shard *home, struct slab *slab)
{
	ASSERT(lock_is_held(LOCK_KEG));
	list_remove(&home->slabs[slab->list], &slab->link);
	home->listed[slab->list]--;
	if (slab->list == SLABS_EMPTY) {
		bump(&home->empty_slabs, -(size_t)1);
		home->unused_slabs = min_size(home->unused_slabs, peek(&home->empty_slabs));
	}
}

static inline void
slab_relist(const struct keg *keg, struct keg_shard *home, struct slab *slab)
{
	unsigned list = list_for(keg, slab);

	if (list != slab->list) {
		slab_unlist(home, slab);
		slab_enlist(home, slab, list);
	}
}

static inline void
slab_adopt_locked(struct keg_shard *home, struct slab *slab)
{
	slab_enlist(home, slab, SLABS_EMPTY);
	slab->shard = (uint8_t)home->shard.index;
	bump(&home->free_items, slab->free_items);
	bump(&home->slab_count, 1);
}

/* Moves an empty slab to `doomed`, for slabs_destroy() once the lock is released. */
static inline void
slab_disown_locked(struct keg_shard *home, struct slab *slab, struct list *doomed)
{
	ASSERT(slab->free_items == slab->keg->layout.slab_items);
	slab_unlist(home, slab);
	bump(&home->free_items, -(size_t)slab->free_items);
	bump(&home->hollow_bytes, -(size_t)slab->hollow_bytes);
	bump(&home->slab_count, -(size_t)1);
	keg_add_transit(slab->keg, 1);
	list_push(doomed, &slab->link);
}

static inline void
slabs_destroy(struct keg *keg, const struct list *doomed)
{
	LIST_FOREACH (link, doomed) {
		slab_destroy(keg, slab_of(link));
		keg_add_transit(keg, -1);
	}
}
