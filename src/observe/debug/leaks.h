/*
 * leaks.h: says where the pieces that outlive their owner were allocated.
 */
#pragma once

#include "observe/debug/slabs.h"

/* Live pieces of one owner, gathered by where they were allocated. Starts zeroed but for that. */
struct leaks {
	unsigned owner;
	size_t pieces, site_count;
	struct leak_site {
		struct piece first;
		struct history history; /* The first one's, while it still had its owner. */
		size_t pieces;
	} sites[8];
};

/* The owner is being destroyed, and the pieces are no longer its own. */
void leaks_gather(struct leaks *leaks, struct keg *keg);
void leaks_gather_large(struct leaks *leaks);
void leaks_print(const struct leaks *leaks);
