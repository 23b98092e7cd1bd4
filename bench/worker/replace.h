/*
 * replace.h: random replacement in a live set, with the allocating call left to the workload.
 */
#ifndef BENCH_REPLACE_H
#define BENCH_REPLACE_H

#include SOURCE

typedef void *get_fn(source_t source, size_t size);

ALWAYS_INLINE void
fill_range(struct member *member, source_t source, get_fn *get, void **slots, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t size = pick_size(random_next(&member->random));

		slots[i] = touched(get(source, size), size, member->load->touch);
	}
}

ALWAYS_INLINE void
fill_slots(struct member *member, source_t source, get_fn *get)
{
	fill_range(member, source, get, member->slots, member->load->live);
}

/* Returns `count`. */
ALWAYS_INLINE size_t
replace_touching(
    struct member *member, source_t source, get_fn *get, size_t count, enum touch touch)
{
	size_t live = member->load->live;
	void **slots = member->slots;
	uint64_t random = member->random;

	for (size_t i = 0; i < count; i++) {
		uint64_t bits = random_next(&random);
		void **slot = &slots[pick_below(bits, live)];
		size_t size = pick_size(bits);

		source_put(source, *slot);
		*slot = touched(get(source, size), size, touch);
	}
	member->random = random;
	return count;
}

ALWAYS_INLINE size_t
replace_slots(struct member *member, source_t source, get_fn *get, size_t count)
{
	return replace_touching(member, source, get, count, TOUCH_PAGES);
}

/* Rounds are shorter where each item is many pages to write. */
ALWAYS_INLINE size_t
round_length(const struct load *load)
{
	return load->max_size > MIB ? load->live : ROUND_ITEMS;
}

#endif
