/*
 * family.h: which zones hold which others' items.
 *
 * A family is the zones of one keg, or a cache zone. One whose callbacks allocate from another, or
 * free to it, is a holder of that supplier. Only families that can be short of items or can hold
 * some get a number. Beyond 63 they share numbers, which costs only needless recalls.
 */
#pragma once

#include "base/base.h"

#define NO_FAMILY 0u
#define FAMILIES 64u

typedef uint64_t family_set;

/* For each family, the allocations that are short of items which it may have. */
extern HIDDEN _Atomic unsigned family_recalls[FAMILIES];

static inline family_set
family_bit(unsigned family)
{
	return family != NO_FAMILY ? (family_set)1 << family : 0;
}

/* While it is, its zones cache nothing. */
static inline bool
family_is_recalled(unsigned family)
{
	return unlikely(family != NO_FAMILY) && atomic_load(&family_recalls[family]) != 0;
}

unsigned family_found(void);
void family_dissolve(unsigned family);
void family_note_supplier(unsigned holder, unsigned supplier);
void family_note_limit(unsigned family);
/* Whether any of its suppliers, or of theirs, has a limit. */
bool family_draws_on_limit(unsigned family);
bool family_has_suppliers(unsigned family);
/* Both follow chains to their ends. Neither includes `families`, except through a cycle. */
family_set family_suppliers(family_set families);
family_set family_holders(family_set families);

/*
 * The program may put anything into an item, to be freed by a callback that gives the item back.
 * So a family with such callbacks is suspected of holding all others', until they have run enough.
 */
void family_suspect(unsigned family);
void family_note_given_back(unsigned family, size_t items);
family_set family_suspects(void);

void family_begin_recall(family_set families);
void family_end_recall(family_set families);
void family_after_fork(void);
