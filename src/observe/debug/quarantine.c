/*
 * quarantine.c: a ring for each doubling of size, with an equal share of the budget, so that a few
 * large blocks cannot flush out many small ones.
 */
#include "observe/debug/quarantine.h"

#include "os/os.h"

#define SMALLEST_LOG2 5u
#define RESIDENT_RINGS 16u
#define PURGED_PLACES 2u

static_assert((size_t)1 << (SMALLEST_LOG2 + RESIDENT_RINGS - 1) == QUARANTINE_RESIDENT_MAX,
    "the last ring but one ends at the largest resident block");

typedef void *_Atomic place;

static struct ring {
	alignas(CACHE_LINE) place *places;
	size_t count;
	_Atomic size_t next; /* Threads may take the same turn: a block then leaves early. */
	_Atomic size_t
	    used; /* Under a sample most places never are, and their pages stay untouched. */
} rings[RESIDENT_RINGS + 1];

static THREAD_LOCAL place *unreviewed;

void
quarantine_start(size_t budget_bytes)
{
	for (unsigned i = 0; budget_bytes != 0 && i < COUNT_OF(rings); i++) {
		size_t count = i < RESIDENT_RINGS
		    ? budget_bytes / RESIDENT_RINGS >> (SMALLEST_LOG2 + i)
		    : PURGED_PLACES;

		if (count != 0)
			rings[i].places = os_map_sparse(count * sizeof(place), os_page_size());
		rings[i].count = rings[i].places != NULL ? count : 0;
	}
}

static inline void *
swap(place *at, void *block)
{
	if (!os_never_threaded())
		return atomic_exchange(at, block);
	void *old = peek(at);

	poke(at, block);
	return old;
}

void *
quarantine_add(void *block, size_t capacity)
{
	size_t index = excess(floor_log2(capacity - 1) + 1, SMALLEST_LOG2);
	struct ring *ring = &rings[min_size(index, RESIDENT_RINGS)];
	size_t turn = peek(&ring->next);

	if (ring->count == 0)
		return block;
	poke(&ring->next, turn + 1 < ring->count ? turn + 1 : 0);
	for (size_t used = peek(&ring->used);
	    unlikely(used <= turn) && !atomic_compare_exchange_weak(&ring->used, &used, turn + 1);)
		continue;
	unreviewed = &ring->places[turn];
	return swap(unreviewed, block);
}

void *
quarantine_review(void (*look)(void *block))
{
	place *at = unreviewed;
	void *block = at != NULL ? swap(at, NULL) : NULL;

	unreviewed = NULL;
	if (block == NULL)
		return NULL;
	look(block);
	return swap(at, block);
}

void
quarantine_empty(void (*release)(void *block))
{
	for (const struct ring *ring = rings; ring < rings + COUNT_OF(rings); ring++) {
		for (place *at = ring->places; at != NULL && at < ring->places + peek(&ring->used);
		    at++) {
			void *block = peek(at) != NULL ? swap(at, NULL) : NULL;

			if (block != NULL)
				release(block);
		}
	}
}
