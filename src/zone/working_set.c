/*
 * working_set.c: the slow half of the estimate, with the kernel's constants.
 */
#include "zone/working_set.h"
#include "policy/tuning.h"

void
working_set_note_put_back(struct working_set *set, size_t items)
{
	set->high += items;
	set->low += items;
	set->burst_low += items;
	set->surplus += items;
}

void
working_set_note_reclaim(struct working_set *set, size_t items)
{
	size_t below_burst = min_size(set->burst_low, items);

	set->high -= below_burst;
	set->burst_low -= below_burst;
	set->low = excess(set->low, items);
	if (set->surplus < items)
		set->surplus_periods = 0;
	set->surplus = excess(set->surplus, items);
}

void
working_set_update(struct working_set *set, size_t level)
{
	set->size = max_size(set->size * 3 / 4, set->high - set->burst_low);
	if (set->low < set->size) {
		set->surplus = set->surplus_periods = 0;
	} else {
		size_t spare = set->low - set->size;

		set->surplus_periods++;
		set->surplus = min_size(
		    spare, (spare + (SURPLUS_INERTIA - 1) * set->surplus) / SURPLUS_INERTIA);
	}
	set->high -= (set->high - level + 1) / 2;
	set->low = set->burst_low = level;
}

size_t
working_set_long_term_surplus(const struct working_set *set)
{
	return set->surplus_periods > PERIODS_BEFORE_TRIM ? set->surplus / 4 : 0;
}
