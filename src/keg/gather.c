/*
 * gather.c: which slabs a program should move its items out of.
 *
 * Just enough slabs to hold all live items are kept, and the rest emptied. A slab is kept by being
 * listed among the fullest, where imports look first, so no item has to move twice.
 */
#include "keg/lists.h"
#include "policy/policy.h"

bool
keg_should_move(struct keg *keg, const void *item)
{
	struct slab *slab = slab_find(keg, item);

	/* An item of whole pages pins none but its own. */
	if (slab == NULL || keg->flags & UMA_ZONE_NOFREE ||
	    (keg->layout.stride % os_page_size() == 0 && keg_may_hollow(keg)))
		return false;
	struct keg_shard *home = shard_at(&keg->domains[slab->domain], slab->shard);
	LOCK_SCOPE(&home->shard.lock, LOCK_KEG);
	const unsigned own_list = list_for(keg, slab);

	if (own_list <= SLABS_FULLEST)
		return false;
	const bool is_kept = slab->list == SLABS_FULLEST;
	const bool keeps =
	    policy_keeps_slab(&(struct slab_census){ .slab_items = keg->layout.slab_items,
		.own_free_items = slab->free_items,
		.free_items = peek(&home->free_items),
		.slabs = peek(&home->slab_count),
		.full = home->listed[SLABS_FULL],
		.others_kept = home->listed[SLABS_FULLEST] - is_kept,
		.is_first_choice = is_kept || home->listed[SLABS_FULLEST] == 0 });

	if (keeps != is_kept) {
		slab_unlist(home, slab);
		slab_enlist(home, slab, keeps ? SLABS_FULLEST : own_list);
	}
	return !keeps;
}
