/*
 * profile.h: the heap profiler, for the public calls to use. No call changes errno.
 */
#pragma once

#include "malloc/block.h"
#include "observe/profile/sites.h"
#include "zone/zone.h"

/* profile.c. Needs setup_lock. Returns whether it has ever been on. */
bool profile_follow_settings(void);
/* Counts a sample, and keeps it until its address is freed. False if there is no room. */
bool profile_add(const void *address, unsigned owner, const struct sample *sample);

/*
 * blocks.c. Returns the block, or one that takes its place and its first `kept_bytes`.
 */
void *profile_add_block(void *block, const struct block_request *request, size_t kept_bytes,
    size_t usable_bytes, uint32_t odds);
/* False unless it is a sample. The caller then counts it as freed, or puts it back. */
bool profile_take_block(const void *block, struct sample *sample);
void profile_put_back(const void *block, const struct sample *sample);
void profile_block_freed(const void *block);

/* items.c. The first needs setup_lock, and makes the zone follow `profile.on`. */
void profile_watch_zone(struct uma_zone *zone);
/* Returns the item, which may be NULL. */
void *profile_item_allocated(struct uma_zone *zone, void *item);
void profile_item_freed(struct uma_zone *zone, const void *item);
/* For a zone that is being destroyed. */
void profile_forget_zone(const struct uma_zone *zone);

static inline bool
zone_is_profiled(const struct uma_zone *zone)
{
	return peek(&zone->profiled) != 0;
}

static inline void
profile_items_freed(struct uma_zone *zone, void *const *items, size_t count)
{
	for (size_t i = 0; unlikely(zone_is_profiled(zone)) && i < count; i++)
		profile_item_freed(zone, items[i]);
}
