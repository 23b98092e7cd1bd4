/*
 * validate.c: walks every structure of a heap at rest.
 *
 * Each cached item is marked free in its slab for the length of the walk, so one that is cached
 * twice, or both cached and free, meets its own mark.
 */
#include "validate.h"

#include "cache/cache.h"
#include "keg/lists.h"
#include "observe/stats/collect.h"
#include "os/topology.h"
#include "pool/ledger.h"
#include "pool/pool.h"
#include "pool/space.h"
#include "reclaim/reclaim.h"
#include "support/require.h"

static size_t
list_length(const struct list *list)
{
	const struct link *last = NULL;
	size_t length = 0;

	LIST_FOREACH (link, list) {
		REQUIRE(last == NULL || link->prev == last);
		last = link;
		length++;
	}
	REQUIRE(list_last(list) == last);
	return length;
}

static void
check_run(const struct arena *arena, const struct run *run)
{
	const struct run *after = arena_run_at(arena, run->range.end);

	REQUIRE(run->range.start < run->range.end);
	REQUIRE((run->range.start | run->range.end) % os_page_size() == 0);
	REQUIRE(arena_run_at(arena, run->range.start) == run);
	REQUIRE(arena_run_at(arena, run->range.end - 1) == run);
	REQUIRE(
	    after == NULL || (after->state != run->state && after->range.start == run->range.end));
	/* Nothing else may claim a page of it. */
	for (uintptr_t at = run->range.start + os_page_size(); at + os_page_size() < run->range.end;
	    at += os_page_size())
		REQUIRE(pagemap_get(at) == 0);
}

static void
check_bins(const struct arena *arena, enum run_state state)
{
	const struct bins *bins = &arena->bins[state];
	size_t bytes = 0, runs = 0, longest_so_far = 0;

	for (size_t bin = 0; bin < COUNT_OF(bins->lists); bin++) {
		size_t longest_below = longest_so_far, length = list_length(&bins->lists[bin]);

		REQUIRE((bins->occupied[bin / 64] >> bin % 64 & 1) == (length != 0));
		runs += length;
		LIST_FOREACH (link, &bins->lists[bin]) {
			const struct run *run = CONTAINER_OF(link, struct run, by_size);

			REQUIRE(run->state == state && range_bytes(run->range) > longest_below);
			check_run(arena, run);
			bytes += range_bytes(run->range);
			longest_so_far = max_size(longest_so_far, range_bytes(run->range));
		}
	}
	REQUIRE(bytes == peek(&arena->free_bytes[state]));
	REQUIRE(state != RUN_DIRTY || runs == list_length(&arena->by_age));
}

static void
check_pool(void)
{
	size_t mapped = 0, charged = peek(&ledger.meta_bytes);

	ARENA_FOREACH (arena) {
		check_bins(arena, RUN_DIRTY);
		check_bins(arena, RUN_CLEAN);
		REQUIRE(arena->spare_count == list_length(&arena->spare_records));
		REQUIRE(arena->unused_bytes <= peek(&arena->free_bytes[RUN_DIRTY]));
		mapped += peek(&arena->mapped_bytes);
		charged += peek(&arena->mapped_bytes) - peek(&arena->free_bytes[RUN_CLEAN]);
	}
	REQUIRE(mapped <= peek(&space_mapped_bytes));
	/* Of the memory from elsewhere, the ledger counts all but a caller's own pages. */
	REQUIRE(peek(&ledger.resident_bytes) + peek(&ledger.hollow_bytes) - charged <=
	    peek(&pool.outside_bytes));
}

static void
check_slab(struct keg *keg, const struct slab *slab)
{
	const struct keg_layout *layout = &keg->layout;
	size_t free_items = 0;

	for (size_t word = 0; word * 64 < layout->slab_items; word++)
		free_items += (size_t)__builtin_popcountl(slab->free_map[word]);
	REQUIRE(free_items == slab->free_items && free_items <= layout->slab_items);
	REQUIRE((slab->list == SLABS_FULL) == (free_items == 0));
	REQUIRE((slab->list == SLABS_EMPTY) == (free_items == layout->slab_items));
	REQUIRE(slab->list == SLABS_HOLLOW || slab->list == SLABS_FULLEST ||
	    slab->list == list_for(keg, slab));
	REQUIRE(slab_find(keg, slab->base) == slab);
	REQUIRE(slab_find(keg, slab->base + (layout->slab_items - 1) * layout->stride) == slab);
	REQUIRE(keg_is_hashed(keg) || pool_domain_of(slab->base) == slab->domain);
}

/* Returns how many items have left it. */
static size_t
check_keg(struct keg *keg)
{
	size_t outside = 0;

	KEG_SHARD_FOREACH (home, keg) {
		size_t slabs = 0, free_items = 0;

		for (unsigned list = 0; list < SLAB_LISTS; list++) {
			REQUIRE(home->listed[list] == list_length(&home->slabs[list]));
			slabs += home->listed[list];
			LIST_FOREACH (link, &home->slabs[list]) {
				const struct slab *slab = CONTAINER_OF(link, struct slab, link);

				REQUIRE(slab->list == list &&
				    shard_at(&keg->domains[slab->domain], slab->shard) == home);
				check_slab(keg, slab);
				free_items += slab->free_items;
			}
		}
		REQUIRE(slabs == peek(&home->slab_count) && free_items == peek(&home->free_items));
		REQUIRE(list_length(&home->slabs[SLABS_EMPTY]) == peek(&home->empty_slabs));
		REQUIRE(home->unused_slabs <= peek(&home->empty_slabs));
		outside += slabs * keg->layout.slab_items - free_items;
	}
	return outside;
}

struct walk {
	struct uma_zone *zone;
	bool marking; /* Or else taking the marks off. */
	size_t items, buckets;
};

static void
walk_items(struct walk *walk, const struct bucket *bucket, size_t first, size_t end)
{
	struct keg *keg = walk->zone->keg;

	REQUIRE(
	    end <= bucket->capacity && bucket->capacity <= bucket_class_items(bucket->size_class));
	walk->buckets++;
	walk->items += excess(end, first);
	for (size_t i = first; keg != NULL && i < end; i++) {
		struct slab *slab = slab_find(keg, bucket->items[i]);

		REQUIRE(slab != NULL);
		size_t index =
		    slab_index(&keg->layout, (size_t)((char *)bucket->items[i] - slab->base));

		REQUIRE(index < keg->layout.slab_items);
		REQUIRE((slab->free_map[index / 64] >> index % 64 & 1) != walk->marking);
		slab->free_map[index / 64] ^= UINT64_C(1) << index % 64;
	}
}

static size_t
walk_chain(struct walk *walk, const struct bucket *bucket)
{
	size_t length = 0;

	for (; bucket != NULL; bucket = bucket->next, length++) {
		REQUIRE(bucket->count != 0);
		walk_items(walk, bucket, 0, bucket->count);
	}
	return length;
}

static void
walk_cache(struct walk *walk, struct uma_vcpu *vcpu, unsigned slot)
{
	const struct cache *cache = cache_of(vcpu, slot);

	REQUIRE(vcpu_uses(vcpu, slot) || (cache->active == NULL && cache->spare == NULL));
	REQUIRE(cache->active != NULL || !stack_is_open(cache));
	if (cache->active != NULL)
		walk_items(walk, cache->active, cache->active->taken,
		    stack_height(cache->active, FAST(cache, top)));
	if (cache->spare != NULL)
		walk_items(walk, cache->spare, 0, cache->spare->count);
}

static struct walk
walk_zone(struct uma_zone *zone, bool marking)
{
	struct walk walk = { .zone = zone, .marking = marking };

	ZONE_SHARD_FOREACH (cache, zone) {
		size_t before = walk.items;

		REQUIRE(walk_chain(&walk, cache->buckets) == cache->bucket_count);
		REQUIRE(walk_chain(&walk, cache->retired) == cache->retired_count);
		REQUIRE(walk.items - before == peek(&cache->items));
		REQUIRE(cache->unused_items <= peek(&cache->items));
	}
	VCPU_FOREACH (vcpu) {
		lock_acquire(&vcpu->lock, LOCK_VCPU);
		walk_cache(&walk, vcpu, zone->slot);
		if (zone->side_slot != SLOT_NONE)
			walk_cache(&walk, vcpu, zone->side_slot);
		lock_release(&vcpu->lock);
	}
	return walk;
}

size_t
heap_validate(void)
{
	static size_t outside_keg[SLOT_COUNT]; /* By the slot of the keg's primary zone. */
	size_t slab_bytes = 0, buckets_found = 0, buckets_allocated = 0;
	bool had_helper = !os_never_threaded();

	if (had_helper)
		helpers_suspend();
	check_pool();
	ZONE_FOREACH (zone) {
		if (zone->keg != NULL && zone->keg->primary == zone) {
			outside_keg[zone->slot] = check_keg(zone->keg);
			slab_bytes += keg_bytes(zone->keg);
		}
	}
	ZONE_FOREACH (zone) {
		struct walk walk = walk_zone(zone, true);
		struct uma_zone_stats stats;

		collect_own_zone(zone, &stats);
		REQUIRE(stats.requests >= stats.frees);
		REQUIRE(stats.cpu_items + stats.bucket_items == walk.items);
		REQUIRE(
		    !zone_has(zone, ZONE_LIMIT) || stats.limit_items == stats.used + walk.items);
		REQUIRE(peek(&zone->limit.transits) == 0 && stats.sleepers == 0);
		if (zone->keg != NULL)
			outside_keg[zone->keg->primary->slot] -= stats.used + walk.items;
		buckets_found += walk.buckets;
		buckets_allocated += zone_has(zone, ZONE_BUCKET) ? stats.used : 0;
	}
	ZONE_FOREACH (zone) {
		walk_zone(zone, false);
		REQUIRE(outside_keg[zone->slot] == 0);
	}
	REQUIRE(buckets_found == buckets_allocated);
	size_t used_bytes = pool_totals().used_bytes;

	REQUIRE(slab_bytes <= used_bytes);
	if (had_helper)
		helpers_resume();
	return used_bytes - slab_bytes;
}
