/*
 * slabs.h: the pieces in a watched keg's slabs, and their histories.
 */
#ifndef UMA_DEBUG_SLABS_H
#define UMA_DEBUG_SLABS_H

#include "debug/mode.h"
#include "debug/piece.h"
#include "keg/slab.h"

#define UNTOUCHABLE_ZONES (UMA_ZONE_NOTOUCH | UMA_ZONE_NOTPAGE | UMA_ZONE_PCPU)

/* Marks the zones that hold checked blocks of malloc's. */
extern HIDDEN const struct keg_watcher block_watcher;

/* For a watcher: after a slab's init, and before its fini. */
bool slabs_adopt(struct slab *slab);
void slabs_abandon(struct slab *slab);

enum contents slabs_contents(const struct keg *keg);
/* False if the sample leaves item number `index` out. */
bool slabs_piece(const struct slab *slab, size_t index, struct piece *piece);

typedef void piece_visitor(const struct piece *piece, void *arg);

/* Visits every piece with the keg locked. Does nothing unless the keg is watched. */
void slabs_visit(struct keg *keg, piece_visitor *visit, void *arg);

#endif
