/*
 * lists.h: a shard's slabs, listed by how many free items they have. Needs the shard's lock.
 */
#ifndef UMA_KEG_LISTS_H
#define UMA_KEG_LISTS_H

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
shard_add_free_items(struct keg_shard *home, size_t items)
{
	poke(&home->free_items, peek(&home->free_items) + items);
}

static inline void
slab_enlist(struct keg_shard *home, struct slab *slab, unsigned list)
{
	ASSERT(lock_is_held(LOCK_KEG));
	slab->list = (uint8_t)list;
	list_push(&home->slabs[list], &slab->link);
	home->listed[list]++;
	if (list == SLABS_EMPTY)
		poke(&home->empty_slabs, peek(&home->empty_slabs) + 1);
}

static inline void
slab_unlist(struct keg_shard *home, struct slab *slab)
{
	ASSERT(lock_is_held(LOCK_KEG));
	list_remove(&home->slabs[slab->list], &slab->link);
	home->listed[slab->list]--;
	if (slab->list == SLABS_EMPTY) {
		poke(&home->empty_slabs, peek(&home->empty_slabs) - 1);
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
	shard_add_free_items(home, slab->free_items);
	poke(&home->slab_count, peek(&home->slab_count) + 1);
}

/* Moves an empty slab to `doomed`, for slabs_destroy() once the lock is released. */
static inline void
slab_disown_locked(struct keg_shard *home, struct slab *slab, struct list *doomed)
{
	ASSERT(slab->free_items == slab->keg->layout.slab_items);
	slab_unlist(home, slab);
	shard_add_free_items(home, -(size_t)slab->free_items);
	poke(&home->hollow_bytes, peek(&home->hollow_bytes) - slab->hollow_bytes);
	poke(&home->slab_count, peek(&home->slab_count) - 1);
	keg_add_transit(slab->keg, 1);
	list_push(doomed, &slab->link);
}

static inline void
slabs_destroy(struct keg *keg, const struct list *doomed)
{
	for (struct link *link = doomed->first, *next; link != NULL; link = next) {
		next = link->next;
		slab_destroy(keg, slab_of(link));
		keg_add_transit(keg, -1);
	}
}

#endif
