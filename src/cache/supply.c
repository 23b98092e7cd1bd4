/*
 * supply.c: buckets come from bucket zones, which are ordinary zones and need buckets too.
 *
 * A bucket zone that asks for one marks the request M_NESTED, and a marked request gets none and
 * moves single items, so the recursion is two deep at most.
 */
#include "cache/cache.h"
#include "conf/conf.h"

static_assert(SLOT_FIRST_BUCKET + BUCKET_CLASSES <= SLOT_FIRST_SIDE, "they fit their slots");

_Atomic bool buckets_disabled, buckets_are_scarce;
static struct uma_zone *bucket_zones[BUCKET_CLASSES]; /* Constant after start-up. */

static size_t
class_bytes(unsigned size_class)
{
	return sizeof(struct bucket) + bucket_class_items(size_class) * sizeof(void *);
}

bool
bucket_zones_create(void)
{
	static const char *const names[BUCKET_CLASSES] = { "2 Bucket", "4 Bucket", "8 Bucket",
		"16 Bucket", "32 Bucket", "64 Bucket", "128 Bucket", "256 Bucket", "512 Bucket",
		"1024 Bucket" };
	const struct policy policy = policy_for_bucket_zones(conf.policy, &conf.heap);

	for (unsigned size_class = 0; size_class < BUCKET_CLASSES; size_class++) {
		const struct zone_args args = { .name = names[size_class],
			.size = class_bytes(size_class),
			.align = alignof(struct bucket),
			.flags = ZONE_BUCKET | UMA_ZONE_FIRSTTOUCH,
			.slot = SLOT_FIRST_BUCKET + size_class,
			.policy = &policy };

		if (bucket_zones[size_class] == NULL &&
		    (bucket_zones[size_class] = zone_create(&args)) == NULL)
			return false;
	}
	return true;
}

static int
flags_below(const struct uma_zone *zone, int flags)
{
	return M_NOWAIT | (flags & (M_NOVM | M_NESTED)) |
	    (zone_has(zone, UMA_ZONE_VM) ? M_NOVM : 0);
}

struct bucket *
bucket_alloc(const struct uma_zone *zone, size_t items, int flags)
{
	unsigned size_class = bucket_class_for(items);

	if (zone_has(zone, ZONE_BUCKET)) {
		if (flags & M_NESTED)
			return NULL;
		flags |= M_NESTED;
		if (bucket_zones[size_class] == zone)
			size_class++;
	}
	/* Or each free of a program that has run out of memory would try for a slab again. */
	if (unlikely(os_map_was_refused()) && pool_totals().dirty_bytes == 0)
		flags |= M_NOVM;
	struct bucket *bucket = cache_alloc(bucket_zones[size_class], flags_below(zone, flags));

	if (bucket == NULL)
		return NULL;
	/* A bucket zone's own may be of a larger class than its size asks for. */
	size_t capacity = min_size(
	    bucket_class_items(size_class), max_size(peek(&zone->most_bucket_size), items));

	/* All at once: setting one bit-field reads first, and a fresh page would fault twice. */
	*bucket = (struct bucket){ .capacity = capacity & 0xfffu, .size_class = size_class & 0xfu };
	return bucket;
}

void
bucket_free(const struct uma_zone *zone, struct bucket *bucket, int flags)
{
	if (bucket != NULL)
		cache_free(bucket_zones[bucket->size_class], bucket, flags_below(zone, flags));
}
