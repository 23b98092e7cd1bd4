/*
 * huge.h: which regions ask for huge pages.
 */
#pragma once

#include "pool/pagemap.h"

/* Set under memory pressure. */
extern HIDDEN _Atomic bool huge_suspended;

static inline struct range
regions_within(struct range range)
{
	return (struct range){ round_up(range.start, REGION_BYTES),
		round_down(range.end, REGION_BYTES) };
}

/* Whether settings, pressure and the heap's size let a block of `bytes` have them. */
bool huge_is_allowed(size_t bytes);
/* The whole regions that should be huge for a dense `part` of the clean run `run`; often none. */
struct range huge_choose(struct range run, struct range part);
void huge_mark(struct range regions, bool huge);
/*
 * Called before free pages are given up. A huge page that they cover in part is split, or the
 * kernel would keep all of it, and its region asks for no other, or the kernel would fill the hole
 * again.
 */
void huge_split_ends(struct range pages);
/* The same before a purge, after which no region in the range asks for one. */
void huge_disable(struct range pages);
