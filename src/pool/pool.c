/*
 * pool.c: finding pages for a request. In order of cost: a dirty run of the thread's arena, one of
 * another arena, whatever reclaim frees, clean pages, and a new mapping.
 */
#include "pool/pool.h"

#include "conf/conf.h"
#include "os/topology.h"
#include "pool/affinity.h"
#include "pool/huge.h"
#include "pool/ledger.h"
#include "pool/meta.h"
#include "pool/purge.h"
#include "pool/space.h"

SPARSE struct pool pool;

/* Idle threads keep their buckets for ever, and these would cut the other arenas' runs short. */
enum {
	INTERNAL_SHARD,
	FIRST_SHARD
};

static_assert(FIRST_SHARD + MOST_LANES == ARENA_SHARDS, "an arena for each lane");

static unsigned
own_shard(void)
{
	return FIRST_SHARD + (unsigned)affinity.lane;
}

/* One request's progress. */
struct claim {
	const struct pool_request *request;
	struct range block, stale; /* The part of it that may not read as zero. */
	size_t dirty_bytes;
	enum kind kind;
	bool warm; /* Any dirty pages will do. */
	bool huge; /* Clean ones may be huge. */
};

static struct arena *
arena_lock(unsigned index, bool *contended)
{
	struct arena *arena = &pool.arenas[index];

	*contended = lock_acquire(&arena->lock, LOCK_ARENA);
	arena->index = index;
	return arena;
}

static struct arena *
arena_lock_owner(const void *address)
{
	bool contended;
	struct arena *arena = arena_lock(pagemap_owner((uintptr_t)address) - 1, &contended);

	if (arena->index % ARENA_SHARDS == own_shard())
		affinity_note_contention(contended);
	return arena;
}

/* Cuts `part` from a clean run. The rest of any region made huge for it becomes dirty. */
static bool
take_clean(struct arena *arena, struct run *run, struct range part, struct claim *claim)
{
	struct range huge = claim->huge ? huge_choose(run->range, part) : (struct range){ 0 };
	struct range taken = part;
	bool zeroed = run->zeroed;

	if (huge.start != 0)
		taken = (struct range){ min_size(part.start, huge.start),
			max_size(part.end, huge.end) };
	if (!ledger_charge(range_bytes(taken)))
		return false;
	arena_cut(arena, run, taken);
	if (huge.start != 0)
		huge_enable(huge);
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

	while (start < stop && (run = arena_run_from(arena, start)) != NULL)
		start = run->range.end;
	return start;
}

/* Takes claim->block, which starts in `run` and lies wholly in free runs. */
static bool
take(struct arena *arena, struct run *run, struct claim *claim)
{
	claim->stale = (struct range){ 0 };
	claim->dirty_bytes = 0;
	for (uintptr_t at = claim->block.start; at < claim->block.end;) {
		struct range part = { at, min_size(run->range.end, claim->block.end) };
		bool taken = arena_stock(arena);

		if (!run->zeroed)
			claim->stale =
			    (struct range){ claim->stale.start != 0 ? claim->stale.start : at,
				    part.end };
		if (taken && run->state == RUN_DIRTY) {
			arena_cut(arena, run, part);
			claim->dirty_bytes += range_bytes(part);
		} else if (taken) {
			taken = take_clean(arena, run, part, claim);
		}
		if (!taken) {
			if (at > claim->block.start)
				purge_add_dirty(arena, (struct range){ claim->block.start, at });
			return false;
		}
		at = part.end;
		if (at < claim->block.end)
			run = arena_run_from(arena, at);
	}
	arena->returned_bytes[claim->kind] =
	    excess(arena->returned_bytes[claim->kind], claim->dirty_bytes);
	return true;
}

/* What a growing block leaves behind was in use, which says nothing of its new part. */
static bool
may_reuse(const struct arena *arena, const struct claim *claim, size_t bytes)
{
	return claim->warm ||
	    (arena->returned_bytes[claim->kind] >= bytes - bytes / 4 &&
		(claim->kind != KIND_GROWN || density_is_dense(KIND_GROWN)));
}

static bool
take_from(
    struct arena *arena, struct run *run, const struct pool_request *request, struct claim *claim)
{
	if (run == NULL ||
	    (run->state == RUN_DIRTY &&
		!may_reuse(arena, claim, min_size(range_bytes(run->range), request->bytes))))
		return false;
	claim->block.start = round_up(run->range.start, request->align);
	claim->block.end = claim->block.start + request->bytes;
	if (claim->block.start >= run->range.end ||
	    free_stretch_end(arena, run->range.end, claim->block.end) < claim->block.end)
		return false;
	return take(arena, run, claim);
}

static bool
take_dirty(unsigned index, const struct pool_request *request, struct claim *claim, bool *contended)
{
	if (peek(&pool.arenas[index].free_bytes[RUN_DIRTY]) < request->bytes)
		return false;
	struct arena *arena = arena_lock(index, contended);
	struct run *run = arena_find(arena, RUN_DIRTY, request->bytes, request->align);
	/* A block that has grown is likely to go on, and needs the room behind it. */
	bool taken = take_from(arena,
	    run != NULL && claim->kind == KIND_GROWN ? arena_largest(arena, RUN_DIRTY) : run,
	    request, claim);

	lock_release(&arena->lock);
	return taken;
}

static bool
take_any_dirty(const struct pool_request *request, struct claim *claim)
{
	unsigned first = request->domain * ARENA_SHARDS;
	bool contended = false;

	if (request->flags & POOL_INTERNAL) {
		if (take_dirty(first + INTERNAL_SHARD, request, claim, &contended))
			return true;
		if (!os_map_was_refused())
			return false;
	}
	bool taken = take_dirty(first + own_shard(), request, claim, &contended);

	if (taken)
		affinity_note_contention(contended);
	/* A thread that keeps meeting others in their arenas does better to grow its own. */
	if (!taken && affinity_wants_own_pages())
		return false;
	for (unsigned shard = FIRST_SHARD; !taken && shard < peek(&pool.shards[request->domain]);
	     shard++)
		if (shard != own_shard() &&
		    (taken = take_dirty(first + shard, request, claim, &contended)))
			affinity_note_contention(contended);
	return taken;
}

/*
 * A dense block starts a region of its own if that can be huge. What is left of regions with small
 * pages then serves samples and sparse slabs, so that these spoil no others.
 */
static struct pool_request
placed_for_huge_pages(struct pool_request request, const struct claim *claim)
{
	if (claim->huge && request.align < REGION_BYTES && request.bytes < REGION_BYTES &&
	    huge_is_allowed(request.bytes))
		request.align = REGION_BYTES;
	return request;
}

/* Asked when no clean run has a whole region. Passing them all by would use up the addresses. */
static bool
has_many_holes(const struct arena *arena)
{
	return peek(&arena->free_bytes[RUN_CLEAN]) >
	    max_size(peek(&arena->mapped_bytes) / HOLE_SHARE, 2 * REGION_BYTES);
}

static bool
take_any_clean(struct arena *arena, const struct pool_request *request, struct claim *claim)
{
	return take_from(
	    arena, arena_find(arena, RUN_CLEAN, request->bytes, request->align), request, claim);
}

static bool
take_fresh(const struct pool_request *request, struct claim *claim)
{
	_Atomic unsigned *shards = &pool.shards[request->domain];
	size_t bytes = request->bytes;
	unsigned shard = request->flags & POOL_INTERNAL ? INTERNAL_SHARD : own_shard();
	bool contended;

	/* Under the first arena's lock, which the fork handlers always hold. */
	if (peek(shards) <= shard) {
		struct arena *first = arena_lock(0, &contended);

		poke(shards, (unsigned)max_size(peek(shards), shard + 1u));
		lock_release(&first->lock);
	}
	struct arena *arena = arena_lock(request->domain * ARENA_SHARDS + shard, &contended);
	/* A dirty run that is too short still saves faults, if clean pages follow it. */
	bool taken = take_from(arena, arena_largest(arena, RUN_DIRTY), request, claim);

	if (!taken && bytes <= ledger_room()) {
		const struct pool_request placed = placed_for_huge_pages(*request, claim);
		size_t slack = request->align > REGION_BYTES ? request->align : 0;

		taken = take_any_clean(arena, &placed, claim) ||
		    (has_many_holes(arena) && take_any_clean(arena, request, claim));
		if (!taken && arena_grow(arena, bytes + slack))
			taken = take_from(arena, arena_largest(arena, RUN_DIRTY), request, claim) ||
			    take_any_clean(arena, &placed, claim);
		taken = taken || take_any_clean(arena, request, claim);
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
take_anything(const struct pool_request *request, struct claim *claim)
{
	/* Free pages in the wrong place can be traded for clean ones. */
	purge_dirty(excess(request->bytes, ledger_room()));
	if (take_fresh(request, claim))
		return true;
	claim->warm = true;
	return take_any_dirty(request, claim);
}

static bool
take_after_reclaim(void *arg)
{
	struct claim *claim = arg;

	return take_any_dirty(claim->request, claim) || take_anything(claim->request, claim);
}

static bool
take_slow(const struct pool_request *request, struct claim *claim)
{
	bool quiet = request->flags & POOL_INTERNAL;

	if (!quiet && pool_announce_growth(request->bytes) && take_any_dirty(request, claim))
		return true;
	/* With no room to grow, a bet costs nothing. */
	if (request->bytes > ledger_room() && !claim->warm) {
		claim->warm = true;
		if (take_any_dirty(request, claim))
			return true;
	}
	if (!quiet && !(request->flags & POOL_OPTIONAL) && request->bytes > ledger_room() &&
	    upcalls.fragmented(request->bytes) && take_any_dirty(request, claim))
		return true;
	/* The dirty pages that it passes by would only raise the peak. */
	if (!claim->warm)
		purge_regions(min_size(request->bytes,
		    excess(pool_dirty_bytes(), SMALL_HEAP_BYTES + ledger_earned_after(0))));
	return take_anything(request, claim) ||
	    (!quiet && !(request->flags & POOL_OPTIONAL) &&
		pool_escalate(NULL, request->bytes, take_after_reclaim, claim));
}

static bool
reuses_freely(void)
{
	return conf.hold_free != 0 || peek(&ledger.resident_bytes) < SMALL_HEAP_BYTES;
}

static bool
bet(struct claim *claim, size_t bytes)
{
	if (claim->kind == KIND_NONE || !conf.heap.bet_on_pages || !density_bet(claim->kind, bytes))
		return false;
	claim->warm = claim->huge = true;
	return true;
}

static void
offer_as_sample(const struct claim *claim)
{
	if (conf.heap.bet_on_pages && claim->kind != KIND_NONE && !claim->huge &&
	    claim->dirty_bytes == 0)
		density_note_cold(claim->kind, claim->block);
}

void *
pool_alloc(const struct pool_request *request)
{
	ASSERT(no_lock_is_held() && request->bytes % os_page_size() == 0);
	ASSERT(is_power_of_two(request->align) && request->align >= os_page_size());
	struct claim claim = { .request = request,
		.kind = request->kind,
		.warm = request->kind == KIND_NONE || reuses_freely(),
		.huge = request->flags & POOL_DENSE };

	if (request->bytes > POOL_MAX_BYTES || request->align > POOL_MAX_BYTES)
		return NULL;
	if (!take_any_dirty(request, &claim) &&
	    !(bet(&claim, request->bytes) && take_any_dirty(request, &claim)) &&
	    !take_slow(request, &claim))
		return NULL;
	offer_as_sample(&claim);
	if (request->flags & POOL_ZERO)
		contents_clear(claim.stale);
	return (void *)claim.block.start;
}

static struct arena *
lock_for_free(struct range pages, enum kind kind)
{
	density_note_free(kind, pages);
	struct arena *arena = arena_lock_owner((void *)pages.start);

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
	arena->returned_bytes[kind] =
	    min_size(arena->returned_bytes[kind] + bytes, arena->most_dirty_bytes);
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
	struct claim claim = { .block = { (uintptr_t)base + bytes, (uintptr_t)base + new_bytes },
		.kind = KIND_GROWN,
		.warm = reuses_freely() };
	const size_t more_bytes = new_bytes - bytes;

	if (new_bytes > POOL_MAX_BYTES)
		return false;
	if (pool_dirty_bytes() < more_bytes)
		pool_announce_growth(more_bytes);
	struct arena *arena = arena_lock_owner(base);
	bool extended = room_behind(arena, claim.block) >= claim.block.end;

	if (extended && !(claim.warm = may_reuse(arena, &claim, more_bytes)))
		bet(&claim, more_bytes);
	extended = extended && take(arena, arena_run_from(arena, claim.block.start), &claim);
	lock_release(&arena->lock);
	if (!extended)
		return false;
	/* It cannot choose its pages, so it sheds them, unless they are the rest of its huge page.
	 */
	if (!claim.warm && claim.dirty_bytes > (density_is_dense(KIND_GROWN) ? REGION_BYTES : 0) &&
	    purge_in_use(claim.block))
		claim.dirty_bytes = 0;
	offer_as_sample(&claim);
	return true;
}

struct arena *
pool_next_arena(const struct arena *arena)
{
	if (arena == NULL)
		return &pool.arenas[0];
	size_t index = (size_t)(arena - pool.arenas) + 1;

	for (; index < (size_t)topology_domains() * ARENA_SHARDS;
	     index = round_up(index + 1, ARENA_SHARDS))
		if (index % ARENA_SHARDS < peek(&pool.shards[index / ARENA_SHARDS]))
			return &pool.arenas[index];
	return NULL;
}

size_t
pool_dirty_bytes(void)
{
	size_t bytes = 0;

	for (const struct arena *arena = NULL; (arena = pool_next_arena(arena)) != NULL;)
		bytes += peek(&arena->free_bytes[RUN_DIRTY]);
	return bytes;
}

size_t
pool_lazy_bytes(void)
{
	size_t bytes = 0;

	for (const struct arena *arena = NULL; (arena = pool_next_arena(arena)) != NULL;)
		bytes += peek(&arena->lazy_bytes);
	return bytes;
}

size_t
pool_used_bytes(void)
{
	size_t bytes = peek(&pool.outside_bytes);

	for (const struct arena *arena = NULL; (arena = pool_next_arena(arena)) != NULL;)
		bytes += arena_used_bytes(arena);
	return bytes;
}

void
pool_visit_locks(lock_visitor *visit)
{
	for (struct arena *arena = NULL; (arena = pool_next_arena(arena)) != NULL;)
		visit(&arena->lock, LOCK_ARENA);
	visit(&space_lock, LOCK_SPACE);
	visit(&density_lock, LOCK_DENSITY);
	for (size_t i = 0; i < META_SHARDS; i++)
		visit(&meta_shards[i].lock, LOCK_META);
	visit(&meta_sheets_lock, LOCK_META_SHEETS);
	visit(&ledger.lock, LOCK_LEDGER);
}
