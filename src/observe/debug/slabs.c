/*
 * slabs.c: gives each slab of a watched keg an array of histories.
 */
#include "observe/debug/slabs.h"

#include "os/topology.h"
#include "pool/meta.h"

static size_t
history_bytes(const struct keg *keg)
{
	return ((keg->layout.slab_items - 1) / slabs_sample(keg) + 1) * sizeof(struct history);
}

static void
visit_slab(const struct slab *slab, piece_visitor *visit, void *arg)
{
	struct piece piece;

	for (size_t i = 0; i < slab->keg->layout.slab_items; i++)
		if (slabs_piece(slab, i, &piece))
			visit(&piece, arg);
}

void
slabs_visit(struct keg *keg, piece_visitor *visit, void *arg)
{
	if (keg->watcher == NULL)
		return;
	KEG_SHARD_FOREACH (home, keg) {
		lock_acquire(&home->shard.lock, LOCK_KEG);
		for (unsigned list = 0; list < SLAB_LISTS; list++)
			for (struct link *link = home->slabs[list].first; link != NULL;
			    link = link->next)
				visit_slab(CONTAINER_OF(link, struct slab, link), visit, arg);
		lock_release(&home->shard.lock);
	}
}

bool
slabs_adopt(struct slab *slab)
{
	const struct keg *keg = slab->keg;
	const size_t bytes = history_bytes(keg);
	const struct pool_request request = { .bytes = round_up(bytes, os_page_size()),
		.align = os_page_size(),
		.domain = slab->domain,
		.flags = POOL_ZERO };

	*slab_notes(slab) = bytes <= META_MAX_BYTES ? meta_alloc(bytes) : pool_alloc(&request);
	if (debug.checker != CHECKER_NONE && keg->allocf == NULL &&
	    !(keg->flags & UMA_ZONE_NOTOUCH))
		checker_add_roots(slab->base, keg->layout.slab_bytes);
	if (debug.checker != CHECKER_NONE && slabs_contents(keg) < CONTENTS_OBJECT)
		checker_hide(slab->base, keg->layout.slab_bytes);
	return *slab_notes(slab) != NULL;
}

static void
expose_piece(const struct piece *piece, void *unused)
{
	(void)unused;
	piece_expose(piece);
}

void
slabs_forget(struct slab *slab)
{
	const size_t bytes = history_bytes(slab->keg);

	if (bytes <= META_MAX_BYTES)
		meta_free(*slab_notes(slab));
	else
		pool_free(*slab_notes(slab), round_up(bytes, os_page_size()), KIND_NONE);
}

void
slabs_release(struct slab *slab)
{
	if (debug.checker != CHECKER_NONE && slabs_contents(slab->keg) != CONTENTS_UNKNOWN)
		checker_show(slab->base, slab->keg->layout.slab_bytes);
	if (*slab_notes(slab) == NULL)
		return;
	visit_slab(slab, expose_piece, NULL);
	slabs_forget(slab);
}

const struct keg_watcher block_watcher = { 0, slabs_adopt, slabs_release, slabs_forget, NULL,
	NULL };
