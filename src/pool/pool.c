/*
 * pool.c: finding pages for a request. In order of cost: a dirty run of the thread's arena, one of
 * another arena, whatever reclaim frees, clean pages, and a new mapping.
 */
#include "pool/pool.h"

#include "conf/conf.h"
#include "os/topology.h"
#include "pool/huge.h"
#include "pool/ledger.h"
#include "pool/meta.h"
#include "pool/purge.h"
#include "pool/space.h"

SPARSE struct pool pool;

/* Idle threads keep their buckets for ever, and these would cut the other arenas' runs short. */
enum {
	INTERNAL_ARENA,
	FIRST_CPU_ARENA
};

static unsigned
own_arena(void)
{
	return FIRST_CPU_ARENA + this_thread.affinity.shard % CPU_ARENAS;
}

/* One request's progress. */
struct search {
	const struct pool_request *request;
	struct range block, stale; /* The part of it that may not read as zero. */
	size_t dirty_bytes;
	enum kind kind;
	enum bet bet;
	bool warm; /* Any dirty pages will do. */
	bool huge; /* Clean ones may be huge. */
};

static struct arena *
arena_lock(unsigned index)
{
	struct arena *arena = &pool.arenas[index];

	lock_acquire(&arena->lock, LOCK_ARENA);
	arena->index = index;
	return arena;
}

/* Cuts `part` from a clean run. The rest of any region made huge for it becomes dirty. */
static bool
take_clean(struct arena *arena, struct run *run, struct range part, struct search *search)
{
	struct range huge = search->huge ? huge_choose(run->range, part) : (struct range){};
	struct range taken = part;
	bool zeroed = run->zeroed;

	if (huge.start != 0)
		taken = (struct range){ min_size(part.start, huge.start),
			max_size(part.end, huge.end) };
	if (!ledger_charge(range_bytes(taken)))
		return false;
	arena_cut(arena, run, taken);
	huge_mark(huge, true);
	this_thread.freed_bytes =
	    max_size(this_thread.freed_bytes, range_bytes(taken) - range_bytes(part));
	if (taken.start < part.start)
		arena_add(arena, (struct range){ taken.start, part.start }, RUN_DIRTY, zeroed);
	if (part.end < taken.end)
		arena_add(arena, (struct range){ part.end, taken.end }, RUN_DIRTY, zeroed);
	return true;
}

/* Where the free runs that follow one another from `start` end, looking no further than `stop`. */
static uintptr_t
free_stretch_end(const struct arena *arena, uintptr_t start, uintptr_t stop)
{
	const struct run *run;

	while (start < stop && (run = arena_run_at(arena, start)) != NULL)
		start = run->range.end;
	return start;
}

/* Takes search->block, which starts in `run` and lies wholly in free runs. */
static bool
take(struct arena *arena, struct run *run, struct search *search)
{
	search->stale = (struct range){};
	search->dirty_bytes = 0;
	for (uintptr_t at = search->block.start; at < search->block.end;) {
		struct range part = { at, min_size(run->range.end, search->block.end) };
		bool taken = arena_stock(arena);

		if (!run->zeroed)
			search->stale =
			    (struct range){ search->stale.start != 0 ? search->stale.start : at,
				    part.end };
		if (taken && run->state == RUN_DIRTY) {
			arena_cut(arena, run, part);
			search->dirty_bytes += range_bytes(part);
		} else if (taken) {
			taken = take_clean(arena, run, part, search);
		}
		if (!taken) {
			if (at > search->block.start)
				purge_add_dirty(arena, (struct range){ search->block.start, at });
			return false;
		}
		at = part.end;
		if (at < search->block.end)
			run = arena_run_at(arena, at);
	}
	arena->returned_bytes[search->kind] =
	    excess(arena->returned_bytes[search->kind], search->dirty_bytes);
	return true;
}

/* What a growing block leaves behind was in use, which says nothing of its new part. */
static bool
may_reuse(const struct arena *arena, const struct search *search, size_t bytes)
{
	return search->warm ||
	    (arena->returned_bytes[search->kind] >= bytes - bytes / 4 &&
		(search->kind != KIND_GROWN || density_is_dense(KIND_GROWN)));
}

static bool
take_from(struct arena *arena, struct run *run, size_t align, struct search *search)
{
	const size_t bytes = search->request->bytes;

	if (run == NULL ||
	    (run->state == RUN_DIRTY &&
		!may_reuse(arena, search, min_size(range_bytes(run->range), bytes))))
		return false;
	search->block.start = round_up(run->range.start, align);
	search->block.end = search->block.start + bytes;
	if (search->block.start >= run->range.end ||
	    free_stretch_end(arena, run->range.end, search->block.end) < search->block.end)
		return false;
	return take(arena, run, search);
}

static bool
take_dirty(unsigned index, const struct pool_request *request, struct search *search)
{
	if (peek(&pool.arenas[index].free_bytes[RUN_DIRTY]) < request->bytes)
		return false;
	struct arena *arena = arena_lock(index);
	struct run *run = arena_find(arena, RUN_DIRTY, request->bytes, request->align);
	/* A block that has grown is likely to go on, and needs the room behind it. */
	bool taken = take_from(arena,
	    run != NULL && search->kind == KIND_GROWN ? arena_largest(arena, RUN_DIRTY) : run,
	    request->align, search);

	lock_release(&arena->lock);
	return taken;
}

static bool
take_any_dirty(const struct pool_request *request, struct search *search)
{
	const unsigned first = request->domain * ARENAS_PER_DOMAIN;

	if (request->flags & POOL_INTERNAL) {
		if (take_dirty(first + INTERNAL_ARENA, request, search))
			return true;
		if (!os_map_was_refused())
			return false;
	}
	bool taken = take_dirty(first + own_arena(), request, search);

	for (unsigned number = FIRST_CPU_ARENA;
	    !taken && number < peek(&pool.arena_counts[request->domain]); number++)
		taken = number != own_arena() && take_dirty(first + number, request, search);
	return taken;
}

/* Asked when no clean run has a whole region. Passing them all by would use up the addresses. */
static bool
has_many_holes(const struct arena *arena)
{
	return peek(&arena->free_bytes[RUN_CLEAN]) >
	    max_size(peek(&arena->mapped_bytes) / HOLE_SHARE, 2 * REGION_BYTES);
}

static bool
take_any_clean(struct arena *arena, size_t align, struct search *search)
{
	return take_from(
	    arena, arena_find(arena, RUN_CLEAN, search->request->bytes, align), align, search);
}

static bool
take_fresh(const struct pool_request *request, struct search *search)
{
	_Atomic unsigned *count = &pool.arena_counts[request->domain];
	size_t bytes = request->bytes;
	unsigned number = request->flags & POOL_INTERNAL ? INTERNAL_ARENA : own_arena();

	/* Under the first arena's lock, which the fork handlers always hold. */
	if (peek(count) <= number) {
		struct arena *first = arena_lock(0);

		poke(count, (unsigned)max_size(peek(count), number + 1u));
		lock_release(&first->lock);
	}
	struct arena *arena = arena_lock(request->domain * ARENAS_PER_DOMAIN + number);
	/* A dirty run that is too short still saves faults, if clean pages follow it. */
	bool taken = take_from(arena, arena_largest(arena, RUN_DIRTY), request->align, search);

	if (!taken && bytes <= ledger_room()) {
		/*
		 * A dense block starts a region of its own if that can be huge. What is left of
		 * regions with small pages then serves samples and sparse slabs, so that these
		 * spoil no others.
		 */
		const bool opens_region =
		    search->huge && bytes < REGION_BYTES && huge_is_allowed(bytes);
		const size_t placed = max_size(request->align, opens_region ? REGION_BYTES : 0);
		size_t slack = request->align > REGION_BYTES ? request->align : 0;

		taken = take_any_clean(arena, placed, search) ||
		    (has_many_holes(arena) && take_any_clean(arena, request->align, search));
		if (!taken && arena_grow(arena, bytes + slack))
			taken = take_from(arena, arena_largest(arena, RUN_DIRTY), request->align,
				    search) ||
			    take_any_clean(arena, placed, search);
		taken = taken || take_any_clean(arena, request->align, search);
	}
	lock_release(&arena->lock);
	return taken;
}

bool
pool_announce_growth(size_t bytes)
{
	if (peek(&ledger.grown_bytes) + bytes < peek(&upcall_marks.growth_bytes) &&
	    clock_us() < peek(&upcall_marks.growth_due_us))
		return false;
	upcalls.growing(bytes);
	return true;
}

static bool
take_anything(const struct pool_request *request, struct search *search)
{
	/* Free pages in the wrong place can be traded for clean ones. */
	purge_dirty(excess(request->bytes, ledger_room()));
	if (take_fresh(request, search))
		return true;
	search->warm = true;
	return take_any_dirty(request, search);
}

static bool
take_after_reclaim(void *arg)
{
	struct search *search = arg;

	return take_any_dirty(search->request, search) || take_anything(search->request, search);
}

static bool
take_slow(const struct pool_request *request, struct search *search)
{
	bool quiet = request->flags & POOL_INTERNAL;

	if (!quiet && pool_announce_growth(request->bytes) && take_any_dirty(request, search))
		return true;
	/* With no room to grow, a bet costs nothing. */
	if (request->bytes > ledger_room() && !search->warm) {
		search->warm = true;
		if (take_any_dirty(request, search))
			return true;
	}
	if (!quiet && !(request->flags & POOL_OPTIONAL) && request->bytes > ledger_room() &&
	    upcalls.fragmented(request->bytes) && take_any_dirty(request, search))
		return true;
	/* The dirty pages that it passes by would only raise the peak. */
	if (!search->warm)
		purge_regions(min_size(request->bytes,
		    excess(
			pool_totals().dirty_bytes, SMALL_HEAP_BYTES + peek(&ledger.earned_bytes))));
	return take_anything(request, search) ||
	    (!quiet && !(request->flags & POOL_OPTIONAL) &&
		pool_escalate(NULL, request->bytes, take_after_reclaim, search));
}

static bool
reuses_freely(void)
{
	return conf.hold_free != 0 || peek(&ledger.resident_bytes) < SMALL_HEAP_BYTES;
}

static bool
bet(struct search *search, size_t bytes)
{
	if (search->kind == KIND_NONE || !conf.heap.bet_on_pages ||
	    (search->bet = density_bet(search->kind, bytes)) == BET_REFUSED)
		return false;
	search->warm = search->huge = true;
	return true;
}

/* At random, but in the next region with small pages if there is one, so as to split no other. */
static struct range
cold_window(struct range block)
{
	static _Atomic uint64_t windows;
	const size_t count = max_size(range_bytes(block) / COLD_WINDOW_BYTES, 1);
	const size_t first = scramble(tally(&windows, 1)) % count;
	uintptr_t start = 0;

	for (size_t i = 0; i <= count && (start == 0 || peek(&pagemap_region(start)->huge)); i++)
		start = block.start + (first + i) % count * COLD_WINDOW_BYTES;
	return (struct range){ start, start + COLD_WINDOW_BYTES };
}

static void
offer_as_sample(const struct search *search)
{
	const bool is_windowed = search->bet == BET_NEEDS_SAMPLE;
	const struct range pages = is_windowed ? cold_window(search->block) : search->block;

	if (is_windowed ? purge_range(pages)
			: conf.heap.bet_on_pages && search->kind != KIND_NONE && !search->huge &&
		    search->dirty_bytes == 0)
		density_note_cold(search->kind, pages, range_bytes(search->block));
}

void *
pool_alloc(const struct pool_request *request)
{
	ASSERT(no_lock_is_held() && request->bytes % os_page_size() == 0);
	ASSERT(is_power_of_two(request->align) && request->align >= os_page_size());
	struct search search = { .request = request,
		.kind = request->kind,
		.warm = request->kind == KIND_NONE || reuses_freely(),
		.huge = request->flags & POOL_DENSE };

	if (request->bytes > POOL_MAX_BYTES || request->align > POOL_MAX_BYTES)
		return NULL;
	if (!take_any_dirty(request, &search) &&
	    !(bet(&search, request->bytes) && take_any_dirty(request, &search)) &&
	    !take_slow(request, &search))
		return NULL;
	if (request->flags & POOL_ZERO)
		contents_clear(search.stale);
	offer_as_sample(&search);
	return (void *)search.block.start;
}

static struct arena *
lock_for_free(struct range pages, enum kind kind)
{
	density_note_free(kind, pages);
	struct arena *arena = arena_lock(pagemap_owner(pages.start) - 1);

	advice_undo(pages);
	return arena;
}

void
pool_free(void *base, size_t bytes, enum kind kind)
{
	const struct range pages = { (uintptr_t)base, (uintptr_t)base + bytes };
	struct arena *arena = lock_for_free(pages, kind);

	purge_add_dirty(arena, pages);
	arena->last_freed_kind = kind;
	/* What is beyond keep_free and not earned may lie there only because its purge is slow. */
	arena->returned_bytes[kind] = min_size(arena->returned_bytes[kind] + bytes,
	    min_size(arena->most_dirty_bytes, conf.keep_free + peek(&ledger.earned_bytes)));
	lock_release(&arena->lock);
	this_thread.freed_bytes += bytes;
}

void
pool_discard(void *base, size_t bytes, enum kind kind, size_t hollow_bytes)
{
	const struct range pages = { (uintptr_t)base, (uintptr_t)base + bytes };
	struct arena *arena = lock_for_free(pages, kind);

	ledger_refund(bytes - hollow_bytes);
	tally(&ledger.hollow_bytes, -hollow_bytes);
	purge_add_clean(arena, pages);
	lock_give_way(&arena->lock);
}

/* Where the free pages behind the block end, having mapped more if that may help. */
static uintptr_t
room_behind(struct arena *arena, struct range wanted)
{
	uintptr_t end = free_stretch_end(arena, wanted.start, wanted.end);

	/* At the end of the heap, the next mapping is likely to land right behind. */
	if (end < wanted.end && pagemap_owner(end) == 0 && wanted.end - end <= ledger_room() &&
	    arena_grow(arena, wanted.end - end))
		end = free_stretch_end(arena, wanted.start, wanted.end);
	return end;
}

bool
pool_extend(void *base, size_t bytes, size_t new_bytes)
{
	struct search search = { .block = { (uintptr_t)base + bytes, (uintptr_t)base + new_bytes },
		.kind = KIND_GROWN,
		.warm = reuses_freely() };
	const size_t more_bytes = new_bytes - bytes;

	if (new_bytes > POOL_MAX_BYTES)
		return false;
	if (pool_totals().dirty_bytes < more_bytes)
		pool_announce_growth(more_bytes);
	struct arena *arena = arena_lock(pagemap_owner((uintptr_t)base) - 1);
	bool extended = room_behind(arena, search.block) >= search.block.end;

	if (extended && !(search.warm = may_reuse(arena, &search, more_bytes)))
		bet(&search, more_bytes);
	extended = extended && take(arena, arena_run_at(arena, search.block.start), &search);
	lock_release(&arena->lock);
	if (!extended)
		return false;
	/* It cannot choose its pages, so it sheds them, unless they are the rest of its huge page.
	 */
	if (!search.warm &&
	    search.dirty_bytes > (density_is_dense(KIND_GROWN) ? REGION_BYTES : 0) &&
	    purge_range(search.block))
		search.dirty_bytes = 0;
	offer_as_sample(&search);
	return true;
}

struct arena *
pool_next_arena(const struct arena *arena)
{
	if (arena == NULL)
		return &pool.arenas[0];
	size_t index = (size_t)(arena - pool.arenas) + 1;

	for (; index < (size_t)topology_domains() * ARENAS_PER_DOMAIN;
	    index = round_up(index + 1, ARENAS_PER_DOMAIN))
		if (index % ARENAS_PER_DOMAIN < peek(&pool.arena_counts[index / ARENAS_PER_DOMAIN]))
			return &pool.arenas[index];
	return NULL;
}

struct pool_totals
pool_totals(void)
{
	struct pool_totals totals = { .used_bytes = peek(&pool.outside_bytes) };

	ARENA_FOREACH (arena) {
		totals.used_bytes += arena_used_bytes(arena);
		totals.dirty_bytes += peek(&arena->free_bytes[RUN_DIRTY]);
		totals.lazy_bytes += peek(&arena->lazy_bytes);
	}
	return totals;
}

void
pool_visit_locks(lock_visitor *visit)
{
	ARENA_FOREACH (arena)
		visit(&arena->lock, LOCK_ARENA);
	visit(&space_lock, LOCK_SPACE);
	visit(&density_lock, LOCK_DENSITY);
	for (size_t i = 0; i < META_BANKS; i++)
		visit(&meta_banks[i].lock, LOCK_META);
	visit(&meta_sheets_lock, LOCK_META_SHEETS);
	visit(&ledger.lock, LOCK_LEDGER);
}
