/*
 * family.c: the numbers of families, and what is known of them. It needs no lock.
 */
#include "keg/family.h"
#include "policy/tuning.h"

_Atomic unsigned family_recalls[FAMILIES];
static _Atomic unsigned sharers[FAMILIES];
static _Atomic family_set suppliers[FAMILIES], suspects, limited;
static _Atomic size_t given_back[FAMILIES];

#define FAMILY_FOREACH(family, families)                                                         \
	for (family_set left = (families), (family); left != 0 && ((family) = lowest_bit(left)); \
	    left &= left - 1)

unsigned
family_found(void)
{
	unsigned best = NO_FAMILY + 1;

	for (unsigned family = best; family < FAMILIES; family++)
		if (peek(&sharers[family]) < peek(&sharers[best]))
			best = family;
	atomic_fetch_add(&sharers[best], 1);
	return best;
}

void
family_dissolve(unsigned family)
{
	if (family == NO_FAMILY)
		return;
	if (atomic_load(&sharers[family]) == 1) {
		atomic_fetch_and(&suspects, ~family_bit(family));
		atomic_fetch_and(&limited, ~family_bit(family));
		atomic_store(&suppliers[family], 0);
		for (unsigned holder = 0; holder < FAMILIES; holder++)
			atomic_fetch_and(&suppliers[holder], ~family_bit(family));
	}
	atomic_fetch_sub(&sharers[family], 1);
}

void
family_note_supplier(unsigned holder, unsigned supplier)
{
	if (!(peek(&suppliers[holder]) & family_bit(supplier)))
		atomic_fetch_or(&suppliers[holder], family_bit(supplier));
}

void
family_note_limit(unsigned family)
{
	atomic_fetch_or(&limited, family_bit(family));
}

bool
family_draws_on_limit(unsigned family)
{
	return (family_suppliers(family_bit(family)) & atomic_load(&limited)) != 0;
}

bool
family_has_suppliers(unsigned family)
{
	return peek(&suppliers[family]) != 0;
}

family_set
family_suppliers(family_set families)
{
	family_set found = 0, before;

	do {
		before = found;
		FAMILY_FOREACH (family, families | before)
			found |= atomic_load(&suppliers[family]);
	} while (found != before);
	return found;
}

family_set
family_holders(family_set families)
{
	family_set found = 0, before;

	do {
		before = found;
		for (unsigned holder = 0; holder < FAMILIES; holder++)
			if (atomic_load(&suppliers[holder]) & (families | found))
				found |= family_bit(holder);
	} while (found != before);
	return found;
}

void
family_suspect(unsigned family)
{
	poke(&given_back[family], 0);
	atomic_fetch_or(&suspects, family_bit(family));
}

void
family_note_given_back(unsigned family, size_t items)
{
	if (peek(&suspects) & family_bit(family) &&
	    tally(&given_back[family], items) + items >= ITEMS_TO_ACQUIT * peek(&sharers[family]))
		atomic_fetch_and(&suspects, ~family_bit(family));
}

family_set
family_suspects(void)
{
	return atomic_load(&suspects);
}

void
family_begin_recall(family_set families)
{
	FAMILY_FOREACH (family, families)
		atomic_fetch_add(&family_recalls[family], 1);
}

void
family_end_recall(family_set families)
{
	FAMILY_FOREACH (family, families)
		count_down(&family_recalls[family]);
}

void
family_after_fork(void)
{
	for (unsigned family = 0; family < FAMILIES; family++)
		if (peek(&family_recalls[family]) != 0)
			poke(&family_recalls[family], 0);
}
