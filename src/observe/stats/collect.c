/*
 * collect.c: copies the counters and adds them up. It works on copies, and follows a pointer only
 * through the view.
 */
#include "observe/stats/collect.h"

#include "conf/conf.h"
#include "pool/ledger.h"
#include "pool/meta.h"
#include "reclaim/reclaim.h"

#define MOST_VCPUS (1u << 20)

static_assert(UMA_NAME_SIZE == NAME_SIZE && UMA_MAX_DOMAINS == MAX_DOMAINS, "the public limits");
static_assert(UMA_LARGE_ROWS == LARGE_ROWS);

#define READ(view, to, from) (view)->read(view, to, from, sizeof(*(to)))
/* &pointer->field, for a pointer that may be null, misaligned or wild. */
#define AT(pointer, field) \
	((const void *)((uintptr_t)(pointer) + offsetof(typeof(*(pointer)), field)))
#define MOST_REREADS 3

/* Owners update their counters without a lock or an atomic, and a stale word is harmless. */
static void __attribute__((no_sanitize("thread")))
read_own(const struct view *view, void *to, const void *from, size_t bytes)
{
	typedef uint64_t __attribute__((may_alias)) word;
	size_t done = 0;

	(void)view;
	for (;
	    ((uintptr_t)from | (uintptr_t)to) % sizeof(word) == 0 && bytes - done >= sizeof(word);
	    done += sizeof(word))
		((word *)to)[done / sizeof(word)] =
		    ((const volatile word *)from)[done / sizeof(word)];
	for (; done < bytes; done++)
		((char *)to)[done] = ((const volatile char *)from)[done];
}

const struct view own_view = { read_own, &own_root, true };

static uint64_t
read_word(const struct view *view, const void *from)
{
	uint64_t word;

	READ(view, &word, from);
	return word;
}

static unsigned
read_unsigned(const struct view *view, const void *from)
{
	unsigned value;

	READ(view, &value, from);
	return value;
}

static unsigned
read_page_shift(const struct view *view)
{
	return (unsigned)clamp_size(read_unsigned(view, view->root->os_page_shift), 12, 16);
}

static unsigned
read_domain_count(const struct view *view)
{
	return (unsigned)clamp_size(read_unsigned(view, view->root->domain_count), 1, MAX_DOMAINS);
}

static void
add_lock(struct uma_lock_stats *sum, const struct lock *lock)
{
	sum->acquisitions += lock->acquisitions;
	sum->contentions += lock->contentions;
}

static void
add_shard_lock(const struct lock *lock, struct uma_lock_stats *sum, struct uma_heap_stats *heap)
{
	add_lock(sum, lock);
	if (lock->acquisitions > heap->busiest_shard_lock.acquisitions)
		heap->busiest_shard_lock =
		    (struct uma_lock_stats){ lock->acquisitions, lock->contentions };
}

static void
read_shard_lock(const struct view *view, const struct lock *address, struct uma_lock_stats *sum,
    struct uma_heap_stats *heap)
{
	struct lock lock;

	READ(view, &lock, address);
	add_shard_lock(&lock, sum, heap);
}

/* Lists where the shards of a copied set lie, and returns how many there are. */
static size_t
find_shards(const struct view *view, const struct shard_set *set, const void *found[MOST_SHARDS])
{
	struct shard_table table;
	size_t count = 0;

	if (set->first != NULL)
		found[count++] = set->first;
	if (peek(&set->table) == NULL)
		return count;
	READ(view, &table, peek(&set->table));
	for (size_t index = 1; index < MOST_SHARDS; index++)
		if (peek(&table.shards[index]) != NULL)
			found[count++] = peek(&table.shards[index]);
	return count;
}

static void
copy_name(char to[NAME_SIZE], const char from[NAME_SIZE])
{
	memcpy(to, from, NAME_SIZE - 1);
	to[NAME_SIZE - 1] = '\0';
}

/* Numbers fall by one along the list, so a walk ends even if the list is damaged. */
struct vcpu_walk {
	struct uma_vcpu *vcpu;
	unsigned id;
};

static bool
next_vcpu(const struct view *view, struct vcpu_walk *walk)
{
	unsigned bound = walk->vcpu != NULL ? walk->id : MOST_VCPUS;

	if (view->is_own && walk->vcpu == NULL)
		walk->vcpu = atomic_load(&vcpus.newest);
	else
		READ(view, &walk->vcpu,
		    walk->vcpu != NULL ? AT(walk->vcpu, next) : AT(view->root->vcpus, newest));
	return walk->vcpu != NULL && (walk->id = read_unsigned(view, AT(walk->vcpu, id))) < bound;
}

/* NULL if the CPU has no table with that slot. */
static const void *
slot_address(const struct view *view, const struct uma_vcpu *vcpu, unsigned slot)
{
	uintptr_t table =
	    read_word(view, slot < SLOT_FIRST_FREE ? AT(vcpu, fixed_table) : AT(vcpu, table));

	return table != (uintptr_t)view->root->closed_table
	    ? (const void *)(table + (size_t)slot * SLOT_BYTES)
	    : NULL;
}

/* No counts move from a table to their owner between these. Another process cannot be held up. */
static void
begin_visit(const struct view *view)
{
	if (view->is_own)
		vcpus_begin_visit();
}

static void
end_visit(const struct view *view)
{
	if (view->is_own)
		vcpus_end_visit();
}

/* With no lock, a copy made as the owner changes buckets pairs one's top with another's origin. */
static void
reread_until_steady(const struct view *view, struct cache *cache, const void *from)
{
	for (unsigned i = 0; i < MOST_REREADS; i++) {
		const struct cache before = *cache;

		READ(view, cache, from);
		if (cache->origin == before.origin && cache->active == before.active &&
		    cache->fast.limited_ceil == before.fast.limited_ceil) {
			*cache = before;
			return;
		}
	}
}

static void
add_cache(const struct view *view, struct uma_vcpu *vcpu, unsigned slot, bool side,
    struct uma_cache_stats *stats)
{
	struct cache cache;
	struct bucket active = {}, spare = {};
	const void *address = slot_address(view, vcpu, slot);

	if (address == NULL)
		return;
	READ(view, &cache, address);
	if (cache.active != NULL || cache.spare != NULL || cache.fast.allocs != 0) {
		if (view->is_own) {
			lock_acquire(&vcpu->lock, LOCK_VCPU);
			READ(view, &cache, address);
		} else {
			reread_until_steady(view, &cache, address);
		}
		if (cache.active != NULL)
			READ(view, &active, cache.active);
		if (cache.spare != NULL)
			READ(view, &spare, cache.spare);
		if (view->is_own)
			lock_release(&vcpu->lock);
	}
	uint32_t items = (uint32_t)min_size(
	    excess(stack_height(cache.active, cache.fast.top), active.taken), active.capacity);

	stats->allocs += stack_allocs(&cache);
	stats->frees += stack_frees(&cache);
	if (side) {
		stats->cross_items = items;
		return;
	}
	stats->alloc_items = items;
	stats->alloc_capacity = active.capacity;
	stats->free_items = (uint32_t)min_size(spare.count, spare.capacity);
	stats->free_capacity = spare.capacity;
}

static void
add_caches(const struct view *view, struct sink *sink, const struct uma_zone *zone,
    struct uma_zone_stats *stats)
{
	for (struct vcpu_walk walk = {}; next_vcpu(view, &walk);) {
		struct uma_cache_stats cache = { .cpu = walk.id };

		add_cache(view, walk.vcpu, zone->slot % SLOT_COUNT, false, &cache);
		if (zone->side_slot != SLOT_NONE)
			add_cache(view, walk.vcpu, zone->side_slot % SLOT_COUNT, true, &cache);
		stats->requests += cache.allocs;
		stats->frees += cache.frees;
		stats->cpu_items += cache.alloc_items + cache.free_items + cache.cross_items;
		if (sink != NULL && sink->cache != NULL && (cache.allocs != 0 || cache.frees != 0))
			sink->cache(sink, &cache);
	}
}

static void
add_bucket_cache(const struct zone_shard *cache, struct uma_domain_stats *domain)
{
	const struct working_set *set = &cache->working_set;

	domain->nitems += peek(&cache->items);
	domain->buckets += cache->bucket_count + cache->retired_count;
	domain->imax += set->high;
	domain->imin += set->low;
	domain->bimin += set->burst_low;
	domain->wss += set->size;
	domain->limin += set->surplus;
	domain->timin = max_size(domain->timin, set->surplus_periods);
}

static void
add_bucket_caches(const struct view *view, const struct uma_zone *zone,
    struct uma_zone_stats *stats, struct uma_heap_stats *heap)
{
	const void *shards[MOST_SHARDS];

	for (unsigned i = 0; i < stats->domain_count; i++) {
		for (size_t n = find_shards(view, &zone->domains[i], shards); n-- > 0;) {
			struct zone_shard cache;

			READ(view, &cache, shards[n]);
			add_bucket_cache(&cache, &stats->domains[i]);
			add_shard_lock(&cache.shard.lock, &stats->zone_lock, heap);
		}
		stats->bucket_items += stats->domains[i].nitems;
	}
}

static void
add_keg(const struct view *view, const struct keg *address, struct uma_zone_stats *stats,
    struct uma_heap_stats *heap)
{
	const void *shards[MOST_SHARDS];
	struct keg keg;
	char name[NAME_SIZE];

	READ(view, &keg, address);
	READ(view, &name, keg.name);
	copy_name(stats->keg_name, name);
	stats->keg_id = read_unsigned(view, AT(keg.primary, slot));
	stats->rsize = keg.layout.stride;
	stats->ppera = keg.layout.slab_bytes >> read_page_shift(view);
	stats->ipers = keg.layout.slab_items;
	stats->align = keg.layout.align - 1;
	stats->reserve = peek(&keg.reserve);
	for (unsigned i = 0; i < stats->domain_count; i++) {
		struct uma_domain_stats *domain = &stats->domains[i];

		for (size_t n = find_shards(view, &keg.domains[i], shards); n-- > 0;) {
			struct keg_shard home;

			READ(view, &home, shards[n]);
			domain->pages += peek(&home.slab_count) * stats->ppera;
			domain->free_items += peek(&home.free_items);
			domain->free_slabs += peek(&home.empty_slabs);
			add_shard_lock(&home.shard.lock, &stats->keg_lock, heap);
		}
		stats->pages += domain->pages;
		if (!(stats->flags & UMA_ZONE_SECONDARY))
			stats->keg_items += domain->free_items;
	}
}

/* Returns whether its slabs are the heap's own memory. */
static bool
collect_zone(const struct view *view, struct sink *sink, const struct uma_zone *address,
    struct uma_zone_stats *stats, struct uma_heap_stats *heap)
{
	struct uma_zone zone;

	begin_visit(view);
	READ(view, &zone, address);
	*stats = (struct uma_zone_stats){ .id = zone.slot,
		.flags = peek(&zone.flags),
		.size = zone.size,
		.limit = peek(&zone.limit.max_items),
		.requests = peek(&zone.allocs),
		.frees = peek(&zone.frees),
		.fails = peek(&zone.fails),
		.sleeps = peek(&zone.limit.sleeps),
		.xdomain = peek(&zone.xdomain),
		.bucket_size = peek(&zone.bucket_size),
		.bucket_size_min = peek(&zone.least_bucket_size),
		.bucket_size_max = peek(&zone.most_bucket_size),
		.bucket_max = peek(&zone.most_cached_items),
		.limit_items = peek(&zone.limit.charged),
		.sleepers = peek(&zone.limit.sleepers),
		.domain_count = read_domain_count(view) };
	copy_name(stats->name, zone.name);
	add_caches(view, sink, &zone, stats);
	end_visit(view);
	add_bucket_caches(view, &zone, stats, heap);
	if (zone.keg != NULL)
		add_keg(view, zone.keg, stats, heap);
	stats->used = excess(stats->requests, stats->frees);
	stats->free = stats->cpu_items + stats->bucket_items + stats->keg_items;
	return zone.keg != NULL && read_word(view, AT(zone.keg, allocf)) == 0;
}

void
collect_own_zone(const struct uma_zone *zone, struct uma_zone_stats *stats)
{
	collect_zone(&own_view, NULL, zone, stats, &(struct uma_heap_stats){});
}

static void
add_counts(const struct account_counts *counts, struct uma_type_stats *stats, uint64_t *frees)
{
	stats->requests += peek(&counts->allocs);
	*frees += peek(&counts->frees);
	stats->bytes += peek(&counts->bytes);
	for (size_t i = 0; i < COUNT_OF(stats->classes); i++)
		stats->classes[i] |= peek(&counts->classes[i]);
}

static void
collect_type(const struct view *view, const struct account *address, struct uma_type_stats *stats)
{
	struct account account;
	uint64_t frees = 0;

	begin_visit(view);
	READ(view, &account, address);
	*stats = (struct uma_type_stats){};
	copy_name(stats->name, account.name);
	add_counts(&account.shared, stats, &frees);
	for (struct vcpu_walk walk = {}; next_vcpu(view, &walk);) {
		const void *share = slot_address(view, walk.vcpu, account.slot % SLOT_COUNT);

		if (share == NULL)
			continue;
		READ(view, &account.shared, share);
		add_counts(&account.shared, stats, &frees);
	}
	end_visit(view);
	stats->in_use = excess(stats->requests, frees);
	if ((int64_t)stats->bytes < 0)
		stats->bytes = 0;
}

void
collect_own_type(const struct account *account, struct uma_type_stats *stats)
{
	collect_type(&own_view, account, stats);
}

static void
add_zone_to_heap(const struct uma_zone_stats *zone, struct uma_heap_stats *heap)
{
	uint64_t slab_bytes = zone->flags & UMA_ZONE_SECONDARY ? 0 : zone->pages * heap->page_size;
	uint64_t item_bytes = collect_item_bytes(zone, heap);

	if (zone->flags & ZONE_BUCKET) {
		heap->metadata_bytes += slab_bytes;
		return;
	}
	heap->in_use_bytes += zone->used * item_bytes;
	heap->cpu_cache_bytes += zone->cpu_items * item_bytes;
	heap->bucket_cache_bytes += zone->bucket_items * item_bytes;
	heap->slab_free_bytes += slab_bytes;
}

static void
collect_slot(const struct view *view, struct sink *sink, unsigned slot, struct uma_heap_stats *heap)
{
	struct slot entry;

	READ(view, &entry, AT(view->root->slots, table[slot]));
	enum slot_kind kind = peek(&entry.kind);

	if ((kind != SLOT_ZONE && kind != SLOT_TYPE) ||
	    (view->is_own && (entry.owner = slot_hold(slot, kind)) == NULL))
		return;
	if (kind == SLOT_ZONE) {
		struct uma_zone_stats zone;

		if (collect_zone(view, sink, entry.owner, &zone, heap))
			add_zone_to_heap(&zone, heap);
		if (sink != NULL && sink->zone != NULL)
			sink->zone(sink, &zone);
	} else if (sink != NULL && sink->type != NULL) {
		struct uma_type_stats type;

		collect_type(view, entry.owner, &type);
		sink->type(sink, &type);
	}
	if (view->is_own)
		slot_drop(slot);
}

static void
add_arenas(const struct view *view, struct uma_heap_stats *heap)
{
	const struct pool *address = view->root->pool;

	for (unsigned domain = 0; domain < heap->domains; domain++) {
		size_t arenas = min_size(
		    read_unsigned(view, AT(address, arena_counts[domain])), ARENAS_PER_DOMAIN);

		for (size_t number = 0; number < arenas; number++) {
			const struct arena *arena =
			    AT(address, arenas[domain * ARENAS_PER_DOMAIN + number]);

			read_shard_lock(view, AT(arena, lock), &heap->pool_lock, heap);
			heap->pool_free_bytes += read_word(view, AT(arena, free_bytes[RUN_DIRTY]));
		}
	}
}

static void
add_large(const struct view *view, const struct uma_vcpu *vcpu, struct uma_heap_stats *heap)
{
	struct large_counts rows[LARGE_ROWS];

	READ(view, &rows, AT(vcpu, large));
	for (size_t i = 0; i < LARGE_ROWS; i++) {
		heap->large[i].used += peek(&rows[i].used);
		heap->large[i].bytes += peek(&rows[i].bytes);
		heap->large[i].requests += peek(&rows[i].requests);
	}
}

static void
collect_large(const struct view *view, struct uma_heap_stats *heap)
{
	add_large(view, view->root->placeholder, heap);
	for (struct vcpu_walk walk = {}; next_vcpu(view, &walk);)
		add_large(view, walk.vcpu, heap);
	for (size_t i = 0; i < LARGE_ROWS; i++) {
		struct uma_large_stats *row = &heap->large[i];

		row->up_to =
		    i + 1 < LARGE_ROWS ? UINT64_C(1) << (LARGE_FIRST_LOG2 + i) : UINT64_MAX;
		/* One CPU's free may have been seen, and another's allocation missed. */
		if ((int64_t)row->used <= 0 || (int64_t)row->bytes <= 0)
			row->used = row->bytes = 0;
	}
}

/* Returns the bytes that are purged inside slabs. */
static size_t
collect_globals(const struct view *view, struct uma_heap_stats *heap)
{
	const struct heap_root *root = view->root;
	struct ledger books;
	struct reclaim_counts reclaims;
	uint64_t calls[OS_CALLS];

	READ(view, &books, root->ledger);
	READ(view, &reclaims, root->reclaim_counts);
	READ(view, &calls, root->os_call_counts);
	*heap = (struct uma_heap_stats){ .metadata_bytes = peek(&books.meta_bytes),
		.resident_bytes = peek(&books.resident_bytes),
		.peak_resident_bytes =
		    max_size(peek(&books.peak_bytes), peek(&books.resident_bytes)),
		.mapped_bytes = read_word(view, root->mapped_bytes),
		.released_bytes = peek(&books.released_bytes),
		.memory_limit = read_word(view, AT(root->conf, memory_limit)),
		.page_size = UINT64_C(1) << read_page_shift(view),
		.vcpus = read_unsigned(view, AT(root->vcpus, in_use)),
		.threads = read_unsigned(view, AT(root->vcpus, threads)),
		.domains = read_domain_count(view),
		.pressure = (uint32_t)min_size(peek(&reclaims.level), UMA_PRESSURE_CRITICAL),
		.lowmem_events = peek(&reclaims.lowmem_events),
		.cpu_purges = peek(&reclaims.cpu_purges),
		.worker_runs = peek(&reclaims.worker_runs),
		.ticks = peek(&reclaims.ticks),
		.mmaps = calls[OS_MMAP],
		.munmaps = calls[OS_MUNMAP],
		.madvises = calls[OS_MADVISE],
		.membarriers = calls[OS_MEMBARRIER] };
	for (size_t i = 0; i < META_BANKS; i++)
		read_shard_lock(view,
		    (const void *)((uintptr_t)AT(root->meta_banks, lock) +
			i * sizeof(*root->meta_banks)),
		    &heap->meta_lock, heap);
	add_lock(&heap->ledger_lock, &books.lock);
	add_arenas(view, heap);
	collect_large(view, heap);
	return peek(&books.hollow_bytes);
}

void
collect(const struct view *view, struct sink *sink, struct uma_heap_stats *heap)
{
	size_t end = min_size(read_unsigned(view, AT(view->root->slots, end)), SLOT_COUNT);
	size_t hollow_bytes = collect_globals(view, heap);

	for (unsigned slot = 0; slot < end; slot++)
		collect_slot(view, sink, slot, heap);
	/* So far `slab_free_bytes` has whole slabs, and `in_use_bytes` only items. */
	heap->slab_free_bytes = excess(heap->slab_free_bytes, hollow_bytes);
	heap->large_bytes = excess(heap->resident_bytes,
	    heap->slab_free_bytes + heap->pool_free_bytes + heap->metadata_bytes);
	heap->slab_free_bytes = excess(heap->slab_free_bytes,
	    heap->in_use_bytes + heap->cpu_cache_bytes + heap->bucket_cache_bytes);
	heap->in_use_bytes += heap->large_bytes;
}
