/*
 * density.h: whether the program fills the blocks of each kind.
 *
 * A block of many pages may be touched all over or hardly at all. Warm pages, huge or still
 * resident from an earlier use, are faster for the first and wasted on the second, so giving them
 * is a bet.
 */
#pragma once

#include "base/lock.h"
#include "policy/policy.h"

#define KIND_SIZES 16u

/* Blocks that are likely to be used alike. */
enum kind {
	KIND_NONE, /* Needs no bet. */
	KIND_GROWN,
	KIND_PLAIN, /* The first of one for each doubling from 4 KiB, as is the next. */
	KIND_ZEROED = KIND_PLAIN + KIND_SIZES,
	KINDS = KIND_ZEROED + KIND_SIZES
};

static inline enum kind
kind_of_size(enum kind first, size_t bytes)
{
	return (enum kind)(
	    first + min_size(floor_log2((bytes - 1) / (4 * KIB) | 1), KIND_SIZES - 1));
}

extern HIDDEN struct lock density_lock;

/* Whether the last sample was filled. */
bool density_is_dense(enum kind kind);
/* Whether a new block may have warm pages. */
enum bet density_bet(enum kind kind, size_t bytes);
/* Offers small, untouched pages as a sample of their block, which has `bytes`. */
void density_note_cold(enum kind kind, struct range pages, size_t bytes);
/* Called before pages are freed or change their kind, when a sample in them would mean nothing. */
void density_note_free(enum kind kind, struct range pages);
