/*
 * block.c: chooses between a class and a large block, and finds out which one an address is.
 */
#include "malloc/block.h"

#include "cache/cache.h"
#include "keg/slab.h"
#include "pool/ledger.h"
#include "process/boot.h"
#include "reclaim/reclaim.h"

static void
open_view(void)
{
	if (unlikely(malloc_view()->map.granules == 0))
		class_open_view();
}

/* CLASS_COUNT for a large block. */
static inline unsigned
class_for(const struct block_request *request)
{
	const size_t size = request->size, align = request->align;
	/* Slabs start on a granule, and a multiple of `align` gets a class that is one too. */
	const size_t padded = align > MALLOC_ALIGN ? round_up(max_size(size, 1), align) : size;

	if (size > conf.zone_max || padded > conf.zone_max || align > GRANULE_BYTES ||
	    (request->flags & M_ZERO && padded > ZEROED_IN_POOL_BYTES && conf.large == LARGE_POOL))
		return CLASS_COUNT;
	return class_of(padded);
}

size_t
block_size_for(const struct block_request *request)
{
	const unsigned index = class_for(request);

	return index < CLASS_COUNT ? class_size(index) : round_up(request->size, os_page_size());
}

void *
block_alloc(const struct block_request *request)
{
	ASSERT(is_power_of_two(request->align));
	const int flags = request->flags;

	boot_process();
	const unsigned index = class_for(request);

	if (index == CLASS_COUNT)
		return large_alloc(request);
	struct uma_zone *zone = class_zone(index);
	void *block = NULL;

	if (zone != NULL && unlikely(flags & M_DIRECT))
		block = cache_alloc_direct(zone, flags & ~M_ZERO);
	else if (zone != NULL)
		block = cache_alloc(zone, flags & ~M_ZERO);

	open_view();
	return block != NULL && flags & M_ZERO ? memset(block, 0, request->size) : block;
}

/* A block's class, or else its entry in the page map. */
struct owner {
	struct uma_zone *zone;
	uintptr_t entry;
};

static bool
holds_blocks(const struct keg *keg)
{
	return keg->tag != 0 || keg->flags & ZONE_SAMPLED;
}

static struct owner
owner_of(const void *block, const char *call)
{
	uintptr_t entry = pagemap_get((uintptr_t)block);
	const struct slab *slab = slab_in_pool(block);

	if (page_kind(entry) >= PAGE_LARGE && (uintptr_t)block % os_page_size() == 0)
		return (struct owner){ .entry = entry };
	if (slab != NULL && slab->keg != NULL && holds_blocks(slab->keg) &&
	    slab_index(&slab->keg->layout, (size_t)((const char *)block - slab->base)) <
		slab->keg->layout.slab_items)
		return (struct owner){ .zone = slab->keg->primary };
	if (slab != NULL && slab->keg != NULL && !holds_blocks(slab->keg))
		panic("%s of %p, which is an item of zone %s", call, block, slab->keg->name);
	if (pool_domain_of(block) >= 0)
		panic("%s of %p, which is already free or not the start of a block", call, block);
	panic("%s of %p, which is not from this heap", call, block);
}

void
block_free(void *block)
{
	size_t offset = 0;
	struct owner owner = {};

	if (view_tag(malloc_view(), block, &offset) && offset != 0)
		owner.zone = peek(&class_zones[class_at_offset(offset)]);
	else
		owner = owner_of(block, "free");
	if (owner.zone == NULL) {
		large_free(block, owner.entry);
		return;
	}
	if (unlikely(cache_has_on_top(owner.zone, block)))
		panic("free of %p, which is already free", block);
	cache_free(owner.zone, block, 0);
	open_view();
}

struct uma_zone *
block_class(const void *block)
{
	const struct slab *slab = slab_in_pool(block);

	return slab != NULL && slab->keg != NULL && slab->keg->tag != 0 && peek(&slab->samples) == 0
	    ? slab->keg->primary
	    : NULL;
}

size_t
block_size(const void *block)
{
	size_t size = usable_size_fast(block);

	if (likely(size != 0))
		return size;
	struct owner owner = owner_of(block, "realloc or malloc_usable_size");

	return owner.zone != NULL ? owner.zone->size : page_block_bytes(owner.entry);
}

/* Smaller blocks have the steps between classes for that. */
static size_t
with_slack(size_t old, size_t size)
{
	const size_t room = peek(&reclaim_counts.level) == UMA_PRESSURE_NONE ? ledger_room() : 0;

	return max_size(
	    round_down(policy_grown_size(&conf.heap, old, size, room), os_page_size()), size);
}

static void *
resize_in_pool(void *block, uintptr_t entry, size_t old, struct block_request request)
{
	const size_t size = request.size, wanted = with_slack(old, size);
	void *moved = NULL;

	if (large_resize(block, entry, wanted) ||
	    (wanted > size && large_resize(block, entry, size)))
		return block;
	if (wanted > size)
		moved = large_alloc(&(struct block_request){
		    .size = wanted, .flags = M_NOWAIT | M_OPTIONAL | M_GROWN });
	request.flags |= M_GROWN;
	return moved != NULL ? moved : large_alloc(&request);
}

/* `*entry` is 0 unless it is large. */
static inline bool
suits(const void *block, size_t size, size_t *old, uintptr_t *entry)
{
	*entry = pagemap_get((uintptr_t)block);
	if (page_kind(*entry) >= PAGE_LARGE && (uintptr_t)block % os_page_size() == 0) {
		*old = page_block_bytes(*entry);
		return large_suits(*entry, size);
	}
	*entry = 0;
	*old = block_size(block);
	return class_suits(*old, max_size(size, 1));
}

bool
block_suits(const void *block, size_t size)
{
	return suits(block, size, &(size_t){}, &(uintptr_t){});
}

void *
block_resize(void *block, const struct block_request *request)
{
	const size_t size = request->size;
	void *moved = NULL;
	uintptr_t entry;
	size_t old;

	if (suits(block, size, &old, &entry))
		return block;
	if (size > POOL_MAX_BYTES)
		return NULL;
	if (size >= GROW_IN_POOL_BYTES && (size > old || entry != 0) && conf.large == LARGE_POOL)
		moved = resize_in_pool(block, entry, old, *request);
	else
		moved = block_alloc(request);
	if (moved == NULL || moved == block)
		return moved != NULL || size <= old ? block : NULL;
	if (min_size(old, size) >= SPARSE_COPY_BYTES)
		large_move(moved, block, min_size(old, size));
	else
		memcpy(moved, block, min_size(old, size));
	if (!free_fast(block))
		block_free(block);
	return moved;
}
