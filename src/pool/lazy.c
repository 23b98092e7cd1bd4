/*
 * lazy.c: a lazy huge page costs almost nothing to use again, while a small one costs as much as
 * filling it. So whole regions go first, from the ends of the largest runs, which are used last.
 */
#include "conf/conf.h"
#include "os/slice.h"
#include "pool/huge.h"
#include "pool/ledger.h"
#include "pool/pool.h"
#include "pool/purge.h"

static bool
advise(struct range pages)
{
	if (range_bytes(pages) == 0)
		return true;
	huge_split_ends(pages);
	return os_advise((void *)pages.start, range_bytes(pages), OS_FREE_LAZILY);
}

/* Widens the lazy part by about `bytes` of `pages`, in steps of `unit`. Returns what is left. */
static size_t
widen(struct arena *arena, struct run *run, struct range pages, size_t bytes, size_t unit)
{
	const struct range old =
	    range_bytes(run->lazy) != 0 ? run->lazy : (struct range){ pages.end, pages.end };
	const uintptr_t end =
	    max_size(old.end, min_size(pages.end, round_up(old.end + bytes, unit)));
	const uintptr_t start = round_down(excess(old.start, excess(bytes, end - old.end)), unit);
	const struct range new = { min_size(old.start, max_size(start, pages.start)), end };

	if (range_bytes(pages) == 0 || !advise((struct range){ new.start, old.start }) ||
	    !advise((struct range){ old.end, new.end }))
		return bytes;
	arena_set_lazy(arena, run, new);
	return excess(bytes, range_bytes(new) - range_bytes(old));
}

/* Purges one region of small pages that would come back as a huge one. Returns how many bytes. */
static size_t
exchange(struct arena *arena, struct run *run)
{
	const struct range regions = regions_within(run->range);

	/* Among blocks that stay, the new huge pages would soon be split again. */
	if (range_bytes(regions) < pool_totals().used_bytes)
		return 0;
	for (uintptr_t at = regions.start; at < regions.end; at += REGION_BYTES) {
		if (peek(&pagemap_region(at)->huge))
			continue;
		if (!huge_is_allowed(0))
			break;
		size_t plain = REGION_BYTES -
		    range_bytes(range_overlap(run->lazy, (struct range){ at, at + REGION_BYTES }));

		ledger_note_exchange(
		    purge_part(arena, run, (struct range){ at, at + REGION_BYTES }));
		return max_size(plain, 1);
	}
	return 0;
}

static size_t
give_up_largest(struct arena *arena, size_t bytes, size_t unit)
{
	const bool exchanges = conf.heap.trade_pages && unit == REGION_BYTES &&
	    arena->last_freed_kind != KIND_GROWN && /* realloc regrows in place, on small pages. */
	    (arena->last_freed_kind == KIND_NONE || density_is_dense(arena->last_freed_kind));
	struct run *run = arena_largest(arena, RUN_DIRTY);

	for (unsigned looks = 0; run != NULL && bytes > 0 && looks < LARGEST_RUNS; looks++) {
		size_t purged = exchanges && !slice_is_over() ? exchange(arena, run) : 0;

		if (purged != 0)
			bytes = excess(bytes, purged);
		else
			bytes = widen(arena, run,
			    unit == REGION_BYTES ? regions_within(run->range) : run->range, bytes,
			    unit);
		run =
		    purged != 0 ? arena_largest(arena, RUN_DIRTY) : arena_next_smaller(arena, run);
	}
	return bytes;
}

static size_t
give_up_in(struct arena *arena, size_t bytes, bool whole_regions)
{
	const size_t unit = whole_regions ? REGION_BYTES : os_page_size();

	LOCK_SCOPE(&arena->lock, LOCK_ARENA);
	bytes = give_up_largest(arena, bytes, unit);
	for (struct link *link = arena->by_age.first;
	    !whole_regions && link != NULL && bytes > 0 && !slice_is_over(); link = link->next) {
		struct run *run = CONTAINER_OF(link, struct run, by_age);

		bytes = widen(arena, run, run->range, bytes, unit);
	}
	return bytes;
}

void
lazy_give_up(size_t bytes)
{
	for (unsigned pass = 0; pass < 2; pass++)
		ARENA_FOREACH (arena)
			bytes = bytes > 0 ? give_up_in(arena, bytes, pass == 0) : 0;
	purge_dirty(bytes);
}
