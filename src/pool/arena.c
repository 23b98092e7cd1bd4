/*
 * arena.c: free runs, in bins by size: one for each count of pages up to 32, then eight for each
 * doubling. The page map marks both ends of a run, which is how a freed block finds its neighbours.
 */
#include "pool/arena.h"

#include "policy/tuning.h"
#include "pool/meta.h"
#include "pool/pagemap.h"
#include "pool/space.h"

#define EXACT_BINS_LOG2 5
#define BINS_PER_DOUBLING_LOG2 3
#define BINS (ARENA_BIN_WORDS * 64)
#define LEAST_SPARE_RECORDS 3
#define MOST_SPARE_RECORDS 32

static unsigned
bin_of(size_t bytes)
{
	size_t pages = bytes >> os_page_shift;
	unsigned log2 = floor_log2(pages);

	if (log2 < EXACT_BINS_LOG2)
		return (unsigned)pages;
	return (1u << EXACT_BINS_LOG2) + ((log2 - EXACT_BINS_LOG2 - 1) << BINS_PER_DOUBLING_LOG2) +
	    (unsigned)(pages >> (log2 - BINS_PER_DOUBLING_LOG2));
}

static struct run *
run_of(struct link *by_size)
{
	return CONTAINER_OF(by_size, struct run, by_size);
}

static void
run_mark(const struct run *run, uintptr_t entry)
{
	pagemap_set(run->range.start, entry);
	pagemap_set(run->range.end - 1, entry);
}

void
arena_set_lazy(struct arena *arena, struct run *run, struct range lazy)
{
	bump(&arena->lazy_bytes, range_bytes(lazy) - range_bytes(run->lazy));
	run->lazy = lazy;
}

/* A write to any part of a huge page takes all of it back from the kernel. */
static struct range
lazy_part(struct range lazy, struct range range)
{
	struct range part = range_overlap(lazy, range);

	if (range_bytes(part) != 0 && peek(&pagemap_region(part.start)->huge))
		part.start = round_up(part.start, REGION_BYTES);
	if (range_bytes(part) != 0 && peek(&pagemap_region(part.end - 1)->huge))
		part.end = round_down(part.end, REGION_BYTES);
	return part;
}

/* Files a run, in a spare record. */
static void
run_file(
    struct arena *arena, struct range range, enum run_state state, bool zeroed, struct range lazy)
{
	ASSERT(lock_is_held(LOCK_ARENA) && arena->spare_count != 0);
	struct run *run = run_of(arena->spare_records.first);
	struct bins *bins = &arena->bins[state];
	unsigned bin = bin_of(range_bytes(range));

	list_remove(&arena->spare_records, &run->by_size);
	arena->spare_count--;
	run->range = range;
	run->state = state;
	run->zeroed = zeroed;
	arena_set_lazy(arena, run, lazy_part(lazy, range));
	list_push(&bins->lists[bin], &run->by_size);
	bins->occupied[bin / 64] |= UINT64_C(1) << bin % 64;
	if (state == RUN_DIRTY)
		list_push(&arena->by_age, &run->by_age);
	run_mark(run, (uintptr_t)run | PAGE_FREE);
	bump(&arena->free_bytes[state], range_bytes(range));
}

static void
keep_record(struct arena *arena, struct run *run)
{
	list_push(&arena->spare_records, &run->by_size);
	arena->spare_count++;
}

static void
run_unfile(struct arena *arena, struct run *run)
{
	ASSERT(lock_is_held(LOCK_ARENA));
	struct bins *bins = &arena->bins[run->state];
	size_t bytes = range_bytes(run->range);
	unsigned bin = bin_of(bytes);

	list_remove(&bins->lists[bin], &run->by_size);
	if (bins->lists[bin].first == NULL)
		bins->occupied[bin / 64] &= ~(UINT64_C(1) << bin % 64);
	if (run->state == RUN_DIRTY)
		list_remove(&arena->by_age, &run->by_age);
	run_mark(run, 0);
	arena_set_lazy(arena, run, (struct range){});
	bump(&arena->free_bytes[run->state], -bytes);
	if (arena->spare_count < MOST_SPARE_RECORDS)
		keep_record(arena, run);
	else
		meta_free(run);
}

bool
arena_stock(struct arena *arena)
{
	while (arena->spare_count < LEAST_SPARE_RECORDS) {
		struct run *run = meta_alloc(sizeof(*run));

		if (run == NULL)
			return false;
		keep_record(arena, run);
	}
	return true;
}

struct run *
arena_find(struct arena *arena, enum run_state state, size_t bytes, size_t align)
{
	ASSERT(lock_is_held(LOCK_ARENA));
	const struct bins *bins = &arena->bins[state];

	for (size_t bin = bin_of(bytes); (bin = next_bit(bins->occupied, bin, BINS, 0)) < BINS;
	    bin++) {
		struct link *link = bins->lists[bin].first;

		for (unsigned i = 0; link != NULL && i < TRIES_PER_BIN; i++, link = link->next) {
			struct run *run = run_of(link);

			if (round_up(run->range.start, align) + bytes <= run->range.end)
				return run;
		}
	}
	return NULL;
}

static struct run *
largest_below(const struct bins *bins, unsigned end_bin)
{
	for (; end_bin > 0; end_bin = (end_bin - 1) & ~63u) {
		const uint64_t bits = bins->occupied[(end_bin - 1) / 64] << -end_bin % 64;

		if (bits != 0)
			return run_of(bins->lists[end_bin - 64 + floor_log2(bits)].first);
	}
	return NULL;
}

struct run *
arena_largest(struct arena *arena, enum run_state state)
{
	return largest_below(&arena->bins[state], BINS);
}

struct run *
arena_next_smaller(struct arena *arena, const struct run *run)
{
	return run->by_size.next != NULL
	    ? run_of(run->by_size.next)
	    : largest_below(&arena->bins[run->state], bin_of(range_bytes(run->range)));
}

/* Another arena's runs are under another lock, so look at the owner first. */
struct run *
arena_run_at(const struct arena *arena, uintptr_t address)
{
	if (pagemap_owner(address) != arena->index + 1)
		return NULL;
	uintptr_t entry = pagemap_get(address);

	return page_kind(entry) == PAGE_FREE ? (struct run *)page_value(entry) : NULL;
}

void
arena_cut(struct arena *arena, struct run *run, struct range part)
{
	const struct run whole = *run;

	ASSERT(whole.range.start <= part.start && part.end <= whole.range.end);
	run_unfile(arena, run);
	if (whole.range.start < part.start)
		run_file(arena, (struct range){ whole.range.start, part.start }, whole.state,
		    whole.zeroed, whole.lazy);
	if (part.end < whole.range.end)
		run_file(arena, (struct range){ part.end, whole.range.end }, whole.state,
		    whole.zeroed, whole.lazy);
	arena->unused_bytes = min_size(arena->unused_bytes, peek(&arena->free_bytes[RUN_DIRTY]));
}

bool
arena_add(struct arena *arena, struct range range, enum run_state state, bool zeroed)
{
	ASSERT((range.start | range.end) % os_page_size() == 0);
	struct run *before = arena_run_at(arena, range.start - 1);
	struct run *after = arena_run_at(arena, range.end);
	struct range lazy = {}; /* The larger one; the other will be given up again. */

	if (before != NULL && before->state == state) {
		range.start = before->range.start;
		zeroed &= before->zeroed;
		lazy = before->lazy;
		run_unfile(arena, before);
	}
	if (after != NULL && after->state == state) {
		range.end = after->range.end;
		zeroed &= after->zeroed;
		if (range_bytes(after->lazy) > range_bytes(lazy))
			lazy = after->lazy;
		run_unfile(arena, after);
	}
	if (arena->spare_count == 0)
		arena_stock(arena);
	if (arena->spare_count == 0)
		return false;
	run_file(arena, range, state, zeroed, lazy);
	arena->most_dirty_bytes =
	    max_size(arena->most_dirty_bytes, peek(&arena->free_bytes[RUN_DIRTY]));
	return true;
}

bool
arena_grow(struct arena *arena, size_t bytes)
{
	size_t least = round_up(bytes, REGION_BYTES);
	size_t step =
	    clamp_size(peek(&arena->mapped_bytes) / 4, LEAST_GROWTH_BYTES, MOST_GROWTH_BYTES);
	size_t mapped = max_size(least, round_up(step, REGION_BYTES));
	unsigned domain = arena->index / ARENAS_PER_DOMAIN;

	if (!arena_stock(arena))
		return false;
	uintptr_t base = space_map(mapped, arena->index + 1, domain);

	if (base == 0 && mapped > least)
		base = space_map(mapped = least, arena->index + 1, domain);
	if (base == 0)
		return false;
	tally(&arena->mapped_bytes, mapped);
	return arena_add(arena, (struct range){ base, base + mapped }, RUN_CLEAN, true);
}
