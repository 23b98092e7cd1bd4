/*
 * extended.c: random replacement through mallocx() and its kin.
 */
#include "extended.h"

struct slot {
	void *block;
	size_t size;
};

typedef void replace_fn(struct slot *slot, size_t size);

static int flags;

ALWAYS_INLINE void
replace_sized(struct slot *slot, size_t size)
{
	sdallocx(slot->block, slot->size, flags);
	*slot = (struct slot){ written(mallocx(size, flags), size), size };
}

/* As a program does that accounts for its memory. */
ALWAYS_INLINE void
replace_counted(struct slot *slot, size_t size)
{
	keep(sallocx(slot->block, flags));
	dallocx(slot->block, flags);
	keep(nallocx(size, flags));
	slot->block = written(mallocx(size, flags), size);
}

ALWAYS_INLINE void
replace_resized(struct slot *slot, size_t size)
{
	slot->block = written(rallocx(slot->block, size, flags), size);
}

static void
prepare(struct member *member)
{
	struct slot *slots = member->state = scratch(member->load->live, sizeof(*slots));

	for (size_t i = 0; i < member->load->live; i++) {
		slots[i].size = pick_size(random_next(&member->random));
		slots[i].block = written(mallocx(slots[i].size, flags), slots[i].size);
	}
}

ALWAYS_INLINE size_t
replace_round(struct member *member, replace_fn *replace)
{
	const size_t live = member->load->live;
	struct slot *slots = member->state;
	uint64_t random = member->random;

	for (size_t i = 0; i < ROUND_ITEMS; i++) {
		const uint64_t bits = random_next(&random);

		replace(&slots[pick_below(bits, live)], pick_size(bits));
	}
	member->random = random;
	return ROUND_ITEMS;
}

#define EXTENDED_WORKLOAD(name, replace, chosen_flags)    \
	static size_t name##_round(struct member *member) \
	{                                                 \
		return replace_round(member, replace);    \
	}                                                 \
	WORKLOAD(name)                                    \
	{                                                 \
		flags = (chosen_flags);                   \
		team_repeat(load, prepare, name##_round); \
	}

EXTENDED_WORKLOAD(x_sized, replace_sized, load->align != 0 ? __builtin_ctzl(load->align) : 0)
EXTENDED_WORKLOAD(x_zeroed, replace_sized, MALLOCX_ZERO)
EXTENDED_WORKLOAD(x_uncached, replace_sized, MALLOCX_TCACHE_NONE)
EXTENDED_WORKLOAD(x_counted, replace_counted, 0)
EXTENDED_WORKLOAD(x_resized, replace_resized, 0)

static size_t
poll_round(struct member *)
{
	static const char *const names[] = { "stats.resident", "stats.active", "stats.allocated" };
	size_t bytes;

	check(mallctl("epoch", NULL, NULL, &(uint64_t){ 1 }, sizeof(uint64_t)), "epoch");
	for (size_t i = 0; i < COUNT_OF(names); i++)
		check(mallctl(names[i], &bytes, &(size_t){ sizeof(bytes) }, NULL, 0), names[i]);
	return 1;
}

/* What Redis 7 asks ten times a second. */
WORKLOAD(x_poll)
{
	team_repeat(load, prepare, poll_round);
}
