/*
 * purge.c: giving free pages back, with MADV_DONTNEED so that the resident set falls at once.
 */
#include "pool/purge.h"

#include "conf/conf.h"
#include "os/slice.h"
#include "pool/huge.h"
#include "pool/ledger.h"
#include "pool/meta.h"
#include "pool/pool.h"
#include "pool/space.h"

static void
unmap_regions(struct arena *arena, struct run *run, size_t least_bytes)
{
	struct range regions = regions_within(run->range);
	bool zeroed = run->zeroed;

	if (regions.start + least_bytes > regions.end || !arena_stock(arena))
		return;
	arena_cut(arena, run, regions);
	if (space_unmap(regions.start, range_bytes(regions)))
		tally(&arena->mapped_bytes, -range_bytes(regions));
	else
		arena_add(arena, regions, RUN_CLEAN, zeroed);
}

/* Locked pages refuse. They count as clean all the same, since trying again would not help. */
bool
purge_range(struct range pages)
{
	huge_disable(pages);
	return os_advise((void *)pages.start, range_bytes(pages), OS_PURGE);
}

void
purge_add_dirty(struct arena *arena, struct range range)
{
	/* Without a record the addresses are lost, but not the memory. */
	if (!arena_add(arena, range, RUN_DIRTY, false)) {
		ledger_refund(range_bytes(range));
		purge_range(range);
		tally(&arena->mapped_bytes, -range_bytes(range));
	}
}

void
purge_add_clean(struct arena *arena, struct range range)
{
	const struct run *after = arena_run_at(arena, range.end);
	uintptr_t end = after != NULL && after->state == RUN_CLEAN ? after->range.end : range.end;

	if (arena_add(arena, range, RUN_CLEAN, purge_range(range)))
		unmap_regions(arena, arena_run_at(arena, end - 1), LEAST_UNMAP_BYTES);
	else
		tally(&arena->mapped_bytes, -range_bytes(range));
}

/* A whole run reuses its own record, so purging goes on without memory. */
size_t
purge_part(struct arena *arena, struct run *run, struct range part)
{
	if (range_bytes(part) < range_bytes(run->range) && !arena_stock(arena))
		part = run->range;
	arena_cut(arena, run, part);
	ledger_refund(range_bytes(part));
	purge_add_clean(arena, part);
	/* The pages may have been any kind's, and each is sure of no more than are left. */
	for (size_t *returned = arena->returned_bytes; returned < arena->returned_bytes + KINDS;
	    returned++)
		*returned = clamp_size(peek(&arena->free_bytes[RUN_DIRTY]),
		    excess(*returned, range_bytes(part)), *returned);
	return range_bytes(part);
}

/* The last `bytes` of a range, and on to a region's edge so that no huge page is split. */
static struct range
tail_of(struct range range, size_t bytes)
{
	if (bytes < range_bytes(range))
		range.start = max_size(range.start, round_down(range.end - bytes, REGION_BYTES));
	return range;
}

/* These purge about `bytes` of one run of a locked arena, and return how many. */
typedef size_t purge_step(struct arena *arena, size_t bytes);

static size_t
purge_oldest(struct arena *arena, size_t bytes)
{
	struct link *oldest = list_last(&arena->by_age);

	if (oldest == NULL)
		return 0;
	struct run *run = CONTAINER_OF(oldest, struct run, by_age);

	return purge_part(arena, run, tail_of(run->range, bytes));
}

static size_t
purge_whole_regions(struct arena *arena, size_t bytes)
{
	struct run *run = arena_find(arena, RUN_DIRTY, REGION_BYTES, REGION_BYTES);

	return run != NULL ? purge_part(arena, run, tail_of(regions_within(run->range), bytes)) : 0;
}

/* Returns what is left of `bytes`. */
static size_t
purge_arena(struct arena *arena, size_t bytes, purge_step *step)
{
	for (size_t purged = 1; bytes > 0 && purged > 0 && !slice_is_over();
	    bytes = excess(bytes, purged)) {
		lock_acquire(&arena->lock, LOCK_ARENA);
		purged = step(arena, min_size(bytes, MOST_BYTES_PER_LOCK));
		lock_give_way(&arena->lock);
	}
	return bytes;
}

/* No more than is dirty now, or busy threads could keep this going for ever. */
static size_t
purge_arenas(size_t bytes, purge_step *step, size_t least_dirty_bytes)
{
	ARENA_FOREACH (arena) {
		size_t dirty = peek(&arena->free_bytes[RUN_DIRTY]);
		size_t share = dirty >= least_dirty_bytes ? min_size(bytes, dirty) : 0;

		bytes -= share - purge_arena(arena, share, step);
	}
	return bytes;
}

void
purge_dirty(size_t bytes)
{
	if (bytes != 0)
		meta_purge(purge_arenas(bytes, purge_oldest, 0) > 0 ? 0 : KEPT_META_BYTES);
}

size_t
purge_regions(size_t bytes)
{
	if (bytes != 0)
		meta_purge(KEPT_META_BYTES);
	/* Or every CPU of a large machine would lock every arena, to find only fragments. */
	return purge_arenas(bytes, purge_whole_regions, REGION_BYTES);
}

/* A purge may take a region more than it is asked for. */
static size_t
unheld_bytes(void)
{
	return excess(
	    pool_totals().dirty_bytes, conf.hold_free != 0 ? conf.hold_free + REGION_BYTES : 0);
}

bool
purge_unused(enum purge_age age)
{
	size_t needed_bytes = 0;
	bool more = false;

	ARENA_FOREACH (arena) {
		lock_acquire(&arena->lock, LOCK_ARENA);
		if (age == PURGE_ALL)
			arena->unused_bytes = arena->most_dirty_bytes =
			    peek(&arena->free_bytes[RUN_DIRTY]);
		size_t swing = excess(arena->most_dirty_bytes, arena->unused_bytes);
		/* A busy arena needs its fragments too, and a purge may take a region more. */
		size_t needed = swing != 0 ? swing / FRAGMENT_SHARE + REGION_BYTES : 0;
		size_t unused = min_size(excess(arena->unused_bytes, needed), unheld_bytes());

		needed_bytes += swing + needed;
		lock_release(&arena->lock);
		purge_arena(arena, unused, purge_oldest);
		lock_acquire(&arena->lock, LOCK_ARENA);
		arena->unused_bytes = arena->most_dirty_bytes = peek(&arena->free_bytes[RUN_DIRTY]);
		more |= arena->unused_bytes != 0;
		lock_release(&arena->lock);
	}
	ledger_limit_earned(needed_bytes);
	meta_purge(KEPT_META_BYTES);
	return more && unheld_bytes() != 0;
}

void
purge_address_space(void)
{
	ARENA_FOREACH (arena) {
		size_t before;

		lock_acquire(&arena->lock, LOCK_ARENA);
		do {
			struct run *run = arena_find(arena, RUN_CLEAN, REGION_BYTES, REGION_BYTES);

			before = peek(&arena->mapped_bytes);
			if (run != NULL)
				unmap_regions(arena, run, REGION_BYTES);
		} while (peek(&arena->mapped_bytes) < before);
		lock_release(&arena->lock);
	}
}
