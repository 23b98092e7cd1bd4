/*
 * huge.h: which regions ask for huge pages. Every function needs the owning arena's lock.
 */
#ifndef UMA_POOL_HUGE_H
#define UMA_POOL_HUGE_H

#include "pool/density.h"

/* Set under memory pressure. */
extern HIDDEN _Atomic bool huge_suspended;

/* Whether settings, pressure and the heap's size let a block of `bytes` have them. */
bool huge_is_allowed(size_t bytes);
/* The whole regions that should be huge for a dense `part` of the clean run `run`; often none. */
struct range huge_choose(struct range run, struct range part);
/* All of them but `sample`, which is empty or one of them. */
void huge_enable(struct range regions, struct range sample);
/* Called before a purge, or the kernel would fill the hole again. */
void huge_disable(struct range purged);

#endif
