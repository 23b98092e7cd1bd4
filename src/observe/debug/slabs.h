/*
 * slabs.h: the pieces in a watched keg's slabs, and their histories.
 */
#pragma once

#include "keg/slab.h"
#include "observe/debug/mode.h"
#include "observe/debug/piece.h"

#define UNTOUCHABLE_ZONES (UMA_ZONE_NOTOUCH | UMA_ZONE_NOTPAGE | UMA_ZONE_PCPU)

/* Marks the zones that hold checked blocks of malloc's. */
extern HIDDEN const struct keg_watcher block_watcher;

/* For a watcher: a slab is made, doomed or leaked. */
bool slabs_adopt(struct slab *slab);
void slabs_release(struct slab *slab);
void slabs_forget(struct slab *slab);

/* Blocks are sampled as they are allocated. Items are sampled by address, as in the kernel. */
static inline size_t
slabs_sample(const struct keg *keg)
{
	return keg->watcher == &block_watcher ? 1 : debug.sample;
}

static inline enum contents
slabs_contents(const struct keg *keg)
{
	if (keg->flags & UNTOUCHABLE_ZONES ||
	    (keg->flags & UMA_ZONE_NOKASAN && debug.checker != CHECKER_NONE))
		return CONTENTS_UNKNOWN;
	if (keg->init != NULL || keg->fini != NULL || keg->flags & UMA_ZONE_NOFREE)
		return CONTENTS_OBJECT;
	return keg->flags & UMA_ZONE_ZINIT ? CONTENTS_ZEROES : CONTENTS_JUNK;
}

/* False if the sample leaves item number `index` out. */
static inline bool
slabs_piece(const struct slab *slab, size_t index, struct piece *piece)
{
	const struct keg *keg = slab->keg;
	const size_t stride = keg->layout.stride, sample = slabs_sample(keg);
	struct history *histories = *slab_notes(slab);
	const bool is_spaced = keg->watcher == &block_watcher || keg->watcher->redzone_bytes != 0;

	if (sample > 1 && ((uintptr_t)slab->base / stride + index) % sample != 0)
		return false;
	*piece = (struct piece){ .base = slab->base + index * stride,
		.capacity = stride,
		.history = &histories[sample > 1 ? index / sample : index],
		.contents = slabs_contents(keg),
		.is_borrowed = keg->allocf != NULL,
		.is_spaced = is_spaced,
		.has_front = is_spaced && index != 0 };
	return true;
}

/* Visits every piece with the keg locked. Does nothing unless the keg is watched. */
void slabs_visit(struct keg *keg, piece_visitor *visit, void *arg);
