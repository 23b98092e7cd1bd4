/*
 * slabs.c: gives each slab of a watched keg an array of histories.
 */
#include "debug/slabs.h"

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
	for (unsigned i = 0; keg->watcher != NULL && i < topology_domains(); i++) {
		struct keg_domain *home = keg->domains[i];

		lock_acquire(&home->lock, LOCK_KEG);
		for (unsigned list = 0; list < SLAB_LISTS; list++)
			for (struct link *link = home->slabs[list].first; link != NULL;
			     link = link->next)
				visit_slab(CONTAINER_OF(link, struct slab, link), visit, arg);
		lock_release(&home->lock);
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
slabs_abandon(struct slab *slab)
{
	const struct keg *keg = slab->keg;
	const size_t bytes = history_bytes(keg);
	void *histories = *slab_notes(slab);

	if (debug.checker != CHECKER_NONE && slabs_contents(keg) != CONTENTS_UNKNOWN)
		checker_show(slab->base, keg->layout.slab_bytes);
	if (histories == NULL)
		return;
	visit_slab(slab, expose_piece, NULL);
	if (bytes <= META_MAX_BYTES)
		meta_free(histories);
	else
		pool_free(histories, round_up(bytes, os_page_size()));
}

const struct keg_watcher block_watcher = { 0, slabs_adopt, slabs_abandon, NULL, NULL };
