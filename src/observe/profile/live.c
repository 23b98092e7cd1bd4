/*
 * live.c: a key goes in the first of its sets that has room. The first sets lie in small tables,
 * so that a small heap touches few pages, and nearly every search ends at one cache line.
 */
#include "observe/profile/live.h"

#include "pool/pagemap.h"

#define WAYS 7u
#define PROBES 8u
#define TABLES 4u
#define TABLE_SETS(table) ((size_t)64 << 3 * (table))
#define SETS_BEFORE(table) ((TABLE_SETS(table) - TABLE_SETS(0)) / 7)

static struct set {
	alignas(CACHE_LINE) _Atomic uintptr_t keys[WAYS]; /* 0 is free. */
	_Atomic bool has_overflowed;
	struct sample samples[WAYS];
} *sets;

bool
live_start(void)
{
	if (sets == NULL)
		sets = os_map_sparse(SETS_BEFORE(TABLES) * sizeof(*sets), os_page_size());
	return sets != NULL;
}

/* A cache zone's item may be a block too, and may have any value. */
static inline uintptr_t
key_of(const void *address, unsigned owner)
{
	return (uintptr_t)address % ((uintptr_t)1 << ADDRESS_BITS) |
	    (uintptr_t)owner << ADDRESS_BITS;
}

static inline struct set *
set_of(uintptr_t key, unsigned probe)
{
	const unsigned table = probe < TABLES ? probe : TABLES - 1;

	return &sets[SETS_BEFORE(table) + (scramble(key + probe) & (TABLE_SETS(table) - 1))];
}

bool
live_add(const void *address, unsigned owner, const struct sample *sample)
{
	const uintptr_t key = key_of(address, owner);

	for (unsigned probe = 0; probe < PROBES; probe++) {
		struct set *set = set_of(key, probe);

		for (unsigned way = 0; way < WAYS; way++) {
			uintptr_t none = 0;

			if (peek(&set->keys[way]) == 0 &&
			    atomic_compare_exchange_strong(&set->keys[way], &none, key)) {
				set->samples[way] = *sample;
				return true;
			}
		}
		poke(&set->has_overflowed, true);
	}
	return false;
}

/* Relaxed: whoever frees an address got it from the thread that added it. */
bool
live_take(const void *address, unsigned owner, struct sample *sample)
{
	const uintptr_t key = key_of(address, owner);

	for (unsigned probe = 0; probe < PROBES; probe++) {
		struct set *set = set_of(key, probe);

#pragma GCC unroll 7
		for (unsigned way = 0; way < WAYS; way++) {
			if (unlikely(peek(&set->keys[way]) == key)) {
				*sample = set->samples[way];
				atomic_store(&set->keys[way], 0);
				return true;
			}
		}
		if (!peek(&set->has_overflowed))
			break;
	}
	return false;
}

void
live_drop_owner(unsigned owner)
{
	bool goes_on = true;

	for (unsigned table = 0; table < TABLES && goes_on; table++) {
		goes_on = false;
		for (struct set *set = &sets[SETS_BEFORE(table)];
		    set < &sets[SETS_BEFORE(table + 1)]; set++) {
			goes_on |= peek(&set->has_overflowed);
			for (unsigned way = 0; way < WAYS; way++) {
				if (peek(&set->keys[way]) >> ADDRESS_BITS != owner)
					continue;
				profile_count_freed(&set->samples[way]);
				atomic_store(&set->keys[way], 0);
			}
		}
	}
}
