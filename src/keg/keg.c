/*
 * keg.c: making, stocking, draining and unmaking a keg.
 */
#include "keg/keg.h"

#include "keg/family.h"
#include "keg/lists.h"
#include "os/slice.h"
#include "pool/meta.h"

/* A slab leaves the full and the hollow list at any release. */
static void
scale_lists(struct keg *keg)
{
	const uint32_t items = keg->layout.slab_items, quarters = SLABS_HOLLOW - SLABS_FULLEST;

	keg->list_scale = (quarters << LIST_SCALE_SHIFT) / items;
	for (uint32_t i = 0; i < quarters; i++)
		keg->list_ends[SLABS_FULLEST + i] = (uint16_t)min_size(
		    (((i + 1) << LIST_SCALE_SHIFT) + keg->list_scale - 1) / keg->list_scale, items);
}

struct keg *
keg_create(const struct keg_args *args)
{
	struct keg *keg = meta_alloc(sizeof(*keg));

	if (keg == NULL)
		return NULL;
	keg->layout = keg_layout(args);
	scale_lists(keg);
	keg->name = args->name;
	keg->flags = args->flags;
	keg->tag = args->tag;
	keg->watcher = args->watcher;
	keg->domains[0].first = &keg->first_shard.shard;
	return keg;
}

static bool
keeps_slabs_for_ever(const struct keg *keg)
{
	return keg->flags & UMA_ZONE_NOFREE || (keg->allocf != NULL && keg->freef == NULL);
}

bool
keg_keeps_empty_slabs(const struct keg *keg)
{
	return peek(&keg->keep_empty) || keg->init != NULL || keg->fini != NULL ||
	    keg->allocf != NULL || peek(&keg->reserve) != 0 || peek(&keg->preallocated) ||
	    keg->flags & (UMA_ZONE_NOFREE | UMA_ZONE_UNMANAGED | UMA_ZONE_NOTRIM);
}

/* One slab for keg_prealloc(). It stays NULL if init fails. */
struct preallocation {
	struct keg *keg;
	unsigned domain;
	struct slab *slab;
};

static bool
try_slab(void *arg)
{
	struct preallocation *next = arg;

	return slab_create(next->keg, next->domain, M_WAITOK, &next->slab) != SLAB_NO_MEMORY;
}

void
keg_prealloc(struct keg *keg, size_t items)
{
	poke(&keg->preallocated, true);
	for (size_t made = 0; made < items; made += keg->layout.slab_items) {
		struct preallocation next = { keg, tally(&keg->turn, 1) % topology_domains(),
			NULL };
		struct keg_shard *home = shard_at(&keg->domains[next.domain], 0);

		if (!try_slab(&next))
			pool_escalate(keg->name, keg->layout.slab_bytes, try_slab, &next);
		if (next.slab == NULL)
			return;
		lock_acquire(&home->shard.lock, LOCK_KEG);
		slab_adopt_locked(home, next.slab);
		lock_release(&home->shard.lock);
	}
}

static void
drain_shard(struct keg *keg, struct keg_shard *home, enum keg_drain which)
{
	struct list doomed = {};

	if (peek(&home->empty_slabs) == 0)
		return;
	lock_acquire(&home->shard.lock, LOCK_KEG);
	size_t slabs = which == KEG_DRAIN_ALL ? peek(&home->empty_slabs) : home->unused_slabs;

	if (slabs > slice_limit(SLABS_PER_SLICE)) {
		slabs = SLABS_PER_SLICE;
		slice_use_up();
	}
	for (; slabs > 0 && peek(&home->free_items) >= peek(&keg->reserve) + keg->layout.slab_items;
	    slabs--)
		slab_disown_locked(home, slab_of(list_last(&home->slabs[SLABS_EMPTY])), &doomed);
	if (which == KEG_DRAIN_UNUSED)
		home->unused_slabs = peek(&home->empty_slabs);
	lock_release(&home->shard.lock);
	slabs_destroy(keg, &doomed);
}

void
keg_drain(struct keg *keg, int domain, enum keg_drain which)
{
	if (keeps_slabs_for_ever(keg) || (which == KEG_DRAIN_UNUSED && peek(&keg->preallocated)))
		return;
	if (peek(&keg->preallocated))
		poke(&keg->preallocated, false);
	SHARD_FOREACH (keg_shard, home, &keg->domains[domain == UMA_ANYDOMAIN ? 0 : domain],
	    domain == UMA_ANYDOMAIN ? topology_domains() : 1)
		drain_shard(keg, home, which);
}

size_t
keg_free_items(const struct keg *keg)
{
	size_t items = 0;

	KEG_SHARD_FOREACH (home, keg)
		items += peek(&home->free_items);
	return items;
}

size_t
keg_spare_bytes(const struct keg *keg)
{
	size_t slabs = 0;

	if (keeps_slabs_for_ever(keg) || peek(&keg->preallocated))
		return 0;
	size_t reserved =
	    (peek(&keg->reserve) + keg->layout.slab_items - 1) / keg->layout.slab_items;

	KEG_SHARD_FOREACH (home, keg)
		slabs += excess(peek(&home->empty_slabs), reserved);
	return slabs * keg->layout.slab_bytes;
}

size_t
keg_bytes(const struct keg *keg)
{
	size_t slabs = 0;

	KEG_SHARD_FOREACH (home, keg)
		slabs += peek(&home->slab_count);
	return slabs * keg->layout.slab_bytes;
}

/* Cuts the slabs that are left loose from their keg, and returns how many items are live. */
static size_t
abandon_slabs(const struct keg *keg, const struct keg_shard *home)
{
	for (unsigned list = 0; list < SLAB_LISTS; list++) {
		LIST_FOREACH (link, &home->slabs[list]) {
			if (keg->watcher != NULL)
				keg->watcher->slab_leaked(slab_of(link));
			slab_of(link)->keg = NULL;
			if (!slab_of(link)->in_pool)
				meta_free(slab_of(link));
		}
	}
	return peek(&home->slab_count) * keg->layout.slab_items - peek(&home->free_items);
}

void
keg_destroy(struct keg *keg)
{
	size_t live = 0, slabs = 0;

	poke(&keg->reserve, 0);
	KEG_SHARD_FOREACH (home, keg) {
		if (!keeps_slabs_for_ever(keg))
			drain_shard(keg, home, KEG_DRAIN_ALL);
		live += abandon_slabs(keg, home);
		slabs += peek(&home->slab_count);
	}
	shard_sets_destroy(keg->domains);
	if (live != 0)
		report("Freed UMA keg (%s) was not empty (%zu items).  Lost %zu pages of memory.",
		    keg->name, live, slabs * keg->layout.slab_bytes >> os_page_shift);
	slab_release_kva(keg);
	slab_hash_destroy(keg);
	family_dissolve(peek(&keg->family));
	meta_free(keg);
}
