/*
 * find.h: from an address to its piece, where the slab does not tell.
 */
#pragma once

#include "observe/debug/piece.h"

/* For a large block that is to be checked. False if there is no memory for its history. */
bool find_new_large(const void *block, struct piece *piece);
/* False unless a checked large block starts there, or did. */
bool find_large(const void *block, struct piece *piece);
/* Visits the checked large blocks. It takes no lock. */
void find_each_large(piece_visitor *visit, void *arg);
/* For reports: the block, or item of the pool, that `address` lies in, if it was ever used. */
bool find_around(const char *address, struct piece *piece);
