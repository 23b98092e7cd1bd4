/*
 * slab.h: making, finding and unmaking one slab. No function here may be called under a lock.
 */
#pragma once

#include "keg/keg.h"

enum slab_result {
	SLAB_MADE,
	SLAB_NO_MEMORY,
	SLAB_INIT_FAILED
};

/* All the items of `*slab` are free, and it is on no list. */
enum slab_result slab_create(struct keg *keg, unsigned domain, int flags, struct slab **slab);
void slab_destroy(struct keg *keg, struct slab *slab);
/* Has slabs come from one new mapping, with room for `slabs`. */
bool slab_reserve_kva(struct keg *keg, size_t slabs);
/* Whether part of that mapping is in a slab that is still being made. */
bool slab_kva_is_pending(struct keg *keg);
/* Unmaps the parts that no slab has. */
void slab_release_kva(const struct keg *keg);

bool slab_hash_add(struct keg *keg, struct slab *slab);
void slab_hash_remove(struct keg *keg, const struct slab *slab);
/* Falls back on the pool's slabs, of any keg. This one may be called under the keg's lock. */
struct slab *slab_hash_find(struct keg *keg, const void *item);
void slab_hash_destroy(struct keg *keg);

/* A word for the keg's watcher, after the bitmap. Other kegs' slabs have none. */
static inline void **
slab_notes(const struct slab *slab)
{
	return (void **)&slab->free_map[round_up(slab->keg->layout.slab_items, 64) / 64];
}

static inline struct slab *
slab_of_entry(uintptr_t entry)
{
	return page_kind(entry) == PAGE_SLAB ? (struct slab *)entry : NULL;
}

/* The slab of the pool in which an item starts at `item`'s page, or NULL. */
static inline struct slab *
slab_in_pool(const void *item)
{
	return slab_of_entry(pagemap_get((uintptr_t)item));
}

/* NULL unless the item lies in a slab of this keg. */
static inline struct slab *
slab_find(struct keg *keg, const void *item)
{
	struct slab *slab =
	    unlikely(keg_is_hashed(keg)) ? slab_hash_find(keg, item) : slab_in_pool(item);

	return likely(slab != NULL && slab->keg == keg) ? slab : NULL;
}

/* The number of the item at an offset within a slab, or slab_items or more if none starts there. */
static inline size_t
slab_index(const struct keg_layout *layout, size_t offset)
{
	/* Exact division. It maps the multiples to their quotients, and all else above those. */
	uint64_t product = offset * layout->odd_inverse;

	return product >> layout->stride_twos | product << (-layout->stride_twos % 64);
}
