/*
 * hollow.c: giving back the free pages inside slabs that a few live items pin.
 *
 * Such a slab has the pages between its live items purged and refunded, and then waits on a list
 * that imports turn to last. Any import or release lists it afresh.
 */
#include <string.h>

#include "conf/conf.h"
#include "keg/lists.h"
#include "os/slice.h"
#include "pool/ledger.h"
#include "pool/purge.h"

/* A zone's free item may come back as it was or as new, but never as half of each. */
static bool
needs_whole_items(const struct keg *keg)
{
	const size_t stride = keg->layout.stride, page = os_page_size();

	return !(keg->flags & UMA_ZONE_MALLOC) && stride % page != 0 && page % stride != 0;
}

/* Clears the rest of the items that purged pages cut through. */
static void
clear_cut_items(const struct slab *slab, size_t stride, struct range pages)
{
	size_t before = (pages.start - (uintptr_t)slab->base) % stride;
	size_t after = (stride - (pages.end - (uintptr_t)slab->base) % stride) % stride;

	memset((void *)(pages.start - before), 0, before);
	memset((void *)pages.end, 0, after);
}

/* Returns how many more bytes are purged than were. */
static size_t
hollow_out(const struct keg *keg, struct keg_shard *home, struct slab *slab)
{
	const size_t stride = keg->layout.stride, items = keg->layout.slab_items,
		     page = os_page_size();
	size_t bytes = 0;

	for (size_t first = 0, end = 0;
	    (first = next_bit(slab->free_map, end, items, 0)) < items;) {
		end = min_size(next_bit(slab->free_map, first, items, UINT64_MAX), items);
		struct range pages = { round_up((uintptr_t)slab->base + first * stride, page),
			round_down((uintptr_t)slab->base + end * stride, page) };

		if (range_bytes(pages) == 0 || !purge_range(pages))
			continue;
		bytes += range_bytes(pages);
		if (needs_whole_items(keg))
			clear_cut_items(slab, stride, pages);
	}
	bytes = excess(bytes, slab->hollow_bytes);
	slab->hollow_bytes += (uint32_t)bytes;
	bump(&home->hollow_bytes, bytes);
	tally(&ledger.hollow_bytes, bytes);
	ledger_refund(bytes);
	return bytes;
}

/* Smaller items leave few pages wholly free in a slab that is more than half in use. */
static struct link *
emptiest_locked(const struct keg *keg, const struct keg_shard *home)
{
	const unsigned fullest =
	    keg->layout.stride >= 2 * os_page_size() ? SLABS_FULLEST : SLABS_HOLLOW - 2;

	for (unsigned list = SLABS_HOLLOW - 1; list >= fullest; list--)
		if (home->slabs[list].first != NULL)
			return list_last(&home->slabs[list]);
	return NULL;
}

static bool
is_worthwhile(const struct keg *keg, const struct keg_shard *home, size_t free_items)
{
	return policy_hollows(free_items, peek(&home->slab_count) * keg->layout.slab_items,
	    keg->layout.stride, os_page_size());
}

/* How many more slabs may be hollowed. Ends the period. */
static size_t
quota_locked(const struct keg *keg, struct keg_shard *home)
{
	size_t unused = min_size(home->fewest_free_items, peek(&home->free_items));
	bool imported = home->fewest_free_items != SIZE_MAX;

	home->fewest_free_items = SIZE_MAX;
	if (!is_worthwhile(keg, home, unused))
		return 0;
	return imported ? excess(unused / keg->layout.slab_items, home->listed[SLABS_HOLLOW])
			: peek(&home->slab_count);
}

static bool
hollow_shard(const struct keg *keg, struct keg_shard *home, enum keg_drain which, size_t *bytes)
{
	struct link *link;

	lock_acquire(&home->shard.lock, LOCK_KEG);
	size_t quota = which == KEG_DRAIN_ALL ? peek(&home->slab_count) : quota_locked(keg, home);

	while (quota > 0 && *bytes > 0 && (link = emptiest_locked(keg, home)) != NULL) {
		*bytes = excess(*bytes, hollow_out(keg, home, slab_of(link)));
		slab_unlist(home, slab_of(link));
		slab_enlist(home, slab_of(link), SLABS_HOLLOW);
		if (--quota % SLABS_PER_LOCK != 0)
			continue;
		if (slice_is_over())
			break;
		lock_give_way(&home->shard.lock);
		lock_acquire(&home->shard.lock, LOCK_KEG);
	}
	bool more =
	    emptiest_locked(keg, home) != NULL && is_worthwhile(keg, home, peek(&home->free_items));

	lock_release(&home->shard.lock);
	return more;
}

bool
keg_may_hollow(const struct keg *keg)
{
	return conf.heap.hollow_slabs && !keg_keeps_empty_slabs(keg) && keg->watcher == NULL &&
	    !(keg->flags & (UMA_ZONE_PCPU | ZONE_BUCKET)) &&
	    !(keg->flags & UMA_ZONE_NOTOUCH && needs_whole_items(keg));
}

bool
keg_hollow(struct keg *keg, enum keg_drain which, size_t most_bytes)
{
	bool more = false;

	if (!keg_may_hollow(keg) || (which == KEG_DRAIN_UNUSED && conf.hold_free != 0))
		return false;
	KEG_SHARD_FOREACH (home, keg) {
		if (peek(&home->slab_count) != 0)
			more |= hollow_shard(keg, home, which, &most_bytes);
	}
	return more;
}

size_t
keg_loose_bytes(const struct keg *keg)
{
	size_t bytes = 0;

	KEG_SHARD_FOREACH (home, keg)
		bytes +=
		    excess(peek(&home->free_items) * keg->layout.stride, peek(&home->hollow_bytes));
	return keg_may_hollow(keg) ? bytes : 0;
}
