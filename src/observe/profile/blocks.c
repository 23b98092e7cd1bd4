/*
 * blocks.c: sampled blocks of malloc's. One of a class moves to a zone whose slabs have no tag, so
 * that its free leaves the fast path at no cost to the others.
 */
#include <stdio.h>
#include <string.h>

#include "cache/cache.h"
#include "keg/slab.h"
#include "observe/profile/live.h"
#include "observe/profile/profile.h"
#include "vcpu/account.h"

static struct uma_zone *_Atomic zones[CLASS_COUNT];

static COLD struct uma_zone *
create_zone(unsigned index)
{
	const size_t size = class_size(index);
	char name[NAME_SIZE];
	const struct zone_args args = { .name = name,
		.size = size,
		.align = min_size(size & -size, GRANULE_BYTES),
		.flags = UMA_ZONE_MALLOC | UMA_ZONE_FIRSTTOUCH | UMA_ZONE_NOBUCKET | ZONE_SAMPLED,
		.policy = &conf.policy };

	(void)snprintf(name, sizeof(name), "malloc-%zu-sampled", size);
	lock_acquire(&setup_lock, LOCK_SETUP);
	if (peek(&zones[index]) == NULL)
		atomic_store(&zones[index], zone_create(&args));
	lock_release(&setup_lock);
	return peek(&zones[index]);
}

/* NULL leaves the block as it was. */
static void *
move(void *block, size_t kept_bytes, const struct slab *slab, int flags)
{
	const unsigned index = class_at_offset(slab->keg->tag);
	struct uma_zone *zone = atomic_load_explicit(&zones[index], memory_order_acquire);

	if (unlikely(zone == NULL) && (zone = create_zone(index)) == NULL)
		return NULL;
	void *moved = cache_alloc_single(zone, slab->domain, M_NOWAIT | (flags & M_NOVM));

	if (moved != NULL) {
		memcpy(moved, block, kept_bytes);
		block_free(block);
	}
	return moved;
}

void *
profile_add_block(void *block, const struct block_request *request, size_t kept_bytes,
    size_t usable_bytes, uint32_t odds)
{
	KEEP_ERRNO;
	const struct slab *slab = slab_in_pool(block);
	void *moved = slab != NULL && slab->keg->tag != 0
	    ? move(block, kept_bytes, slab, request->flags)
	    : block;
	const struct account *type = slots.table[request->type].owner;

	if (moved == NULL) {
		tally(&profile.dropped, 1);
		return block;
	}
	const uint32_t site = request->type != SLOT_NONE
	    ? sites_find(request->caller, 1, "malloc type", type->name)
	    : sites_find(request->caller, 1, NULL, NULL);

	profile_add(moved, SLOT_NONE, &(struct sample){ site, odds, usable_bytes });
	return moved;
}

bool
profile_take_block(const void *block, struct sample *sample)
{
	size_t offset;

	return !(view_tag(malloc_view(), block, &offset) && offset != 0) &&
	    live_take(block, SLOT_NONE, sample);
}

void
profile_put_back(const void *block, const struct sample *sample)
{
	if (!live_add(block, SLOT_NONE, sample)) {
		tally(&profile.dropped, 1);
		profile_count_freed(sample);
	}
}
