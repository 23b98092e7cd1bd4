/*
 * blocks.c: sampled blocks of malloc's. The free of one must leave the fast path, and does so if
 * its slab has no tag. A small one moves to a zone of such slabs, at no cost to the others. A
 * larger one has few neighbours, and so stays where it is while its slab goes without.
 */
#include <stdio.h>
#include <string.h>

#include "cache/cache.h"
#include "keg/lists.h"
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
	struct policy policy = conf.policy;
	const struct zone_args args = { .name = name,
		.size = size,
		.align = size & -size,
		.flags = UMA_ZONE_MALLOC | UMA_ZONE_FIRSTTOUCH | UMA_ZONE_NOBUCKET | ZONE_SAMPLED,
		.policy = &policy };

	/* Or a sampled temporary would make a slab and destroy it. */
	policy.keep_empty_slabs = true;
	policy.slab_bytes = 0;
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
		thread_note_allocated(thread_vcpu(), zone->size);
		memcpy(moved, block, kept_bytes);
		block_free(block);
	}
	return moved;
}

static bool
is_tagged_kind(const struct slab *slab)
{
	return slab != NULL && slab->keg->tag != 0;
}

/* `change` is 1 or -1. */
static void
count_in_slab(const void *block, int change)
{
	struct slab *slab = slab_in_pool(block);

	if (!is_tagged_kind(slab))
		return;
	struct keg_shard *home = slab_lock_home(slab->keg, slab);
	const uint16_t samples = (uint16_t)(peek(&slab->samples) + change);

	poke(&slab->samples, samples);
	space_tag((uintptr_t)slab->base, slab->keg->layout.slab_bytes, slab->domain,
	    samples == 0 ? slab->keg->tag : 0);
	lock_release(&home->shard.lock);
}

void *
profile_add_block(void *block, const struct block_request *request, size_t kept_bytes,
    size_t usable_bytes, uint32_t odds)
{
	KEEP_ERRNO;
	const struct slab *slab = slab_in_pool(block);
	void *moved = is_tagged_kind(slab) && usable_bytes < SAMPLED_IN_PLACE_BYTES
	    ? move(block, kept_bytes, slab, request->flags)
	    : block;
	const struct account *type = slots.table[request->type].owner;

	if (moved == NULL) {
		tally(&profile.dropped, 1);
		return block;
	}
	const uint32_t site = request->type != SLOT_NONE
	    ? sites_find(request->caller, "malloc type", type->name)
	    : sites_find(request->caller, NULL, NULL);

	if (profile_add(moved, SLOT_NONE, &(struct sample){ site, odds, usable_bytes }))
		count_in_slab(moved, 1);
	return moved;
}

bool
profile_take_block(const void *block, struct sample *sample)
{
	if (!live_take(block, SLOT_NONE, sample))
		return false;
	count_in_slab(block, -1);
	return true;
}

void
profile_put_back(const void *block, const struct sample *sample)
{
	if (live_add(block, SLOT_NONE, sample)) {
		count_in_slab(block, 1);
	} else {
		tally(&profile.dropped, 1);
		profile_count_freed(sample);
	}
}

void
profile_block_freed(const void *block)
{
	struct sample sample;

	if (profile_take_block(block, &sample))
		profile_count_freed(&sample);
}
