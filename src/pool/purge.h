/*
 * purge.h: giving the pool's free pages back to the kernel.
 */
#ifndef UMA_POOL_PURGE_H
#define UMA_POOL_PURGE_H

#include "pool/arena.h"

/* Purges at least `bytes` if there are as many, oldest first. */
void purge_dirty(size_t bytes);
/* Purges only whole regions, which splits no huge page. Returns what is left of `bytes`. */
size_t purge_regions(size_t bytes);
/* Like purge_dirty(), but small gaps in huge pages go last. */
void purge_fragments(size_t bytes);
/* Purges what has lain unused since the last call, but for those gaps. True if more may follow. */
bool purge_unused(void);
/* Purges pages inside a block, which stays its owner's and stays counted. False if refused. */
bool purge_in_use(struct range pages);
/* Gives back the address space of every clean region. */
void purge_address_space(void);
/* Adds a dirty run to a locked arena, even when there is no memory for its record. */
void purge_add_dirty(struct arena *arena, struct range range);

#endif
