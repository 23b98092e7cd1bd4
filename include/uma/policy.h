/*
 * policy.h: a zone's policy. Only slow paths read it.
 *
 * A zone starts with a copy of the process's settings. uma_zone_conf_set() changes any of them.
 * The record shows the commonest, each under the name of its key.
 */
#ifndef UMA_POLICY_H
#define UMA_POLICY_H

#include <uma/conf.h>
#include <uma/uma.h>

UMA_BEGIN_API

struct uma_policy {
	/* Bucket sizing. */
	size_t bucket_start_bytes; /* Items' bytes in a first bucket; 0 is the kernel's table. */
	size_t bucket_max_bytes;   /* Growth stops at this many bytes of items; 0 is no bound. */
	size_t bucket_max_items;   /* And at this many items, 1022 at most; 0 is no caching. */
	bool grow_on_contention;   /* One more item each time the zone's lock is found held. */
	bool grow_on_traffic;      /* Double the size when buckets keep changing hands. */

	/* Small items that a CPU frees before its first allocation are not handed out there. */
	bool avoid_false_sharing;

	/* Bounds on the bucket cache, per 8 CPUs; 0 is none. The excess goes back to slabs. */
	size_t cached_buckets;
	size_t cached_bytes;

	/* Slabs. */
	size_t slab_bytes;     /* The least size of a slab, when the zone is created. */
	bool keep_empty_slabs; /* Until a reclaim, instead of giving them to the pool at once. */

	/* When a free can get no empty bucket. */
	bool bucket_reuse;    /* Empty a full one, instead of releasing item by item. */
	size_t reuse_percent; /* How much of a full alloc bucket goes. */

	/* Give back what lay unused for seconds, instead of the kernel's quarter of an hour. */
	bool release_idle;

	/* The steps taken as room runs out, mildest first. */
	bool pressure_trim;       /* Cut the bucket cache to its working set. */
	bool pressure_shrink;     /* Make buckets smaller. */
	bool pressure_drain;      /* Empty the bucket cache. */
	bool pressure_purge_cpus; /* Empty every virtual CPU's caches. */
	bool pressure_purge_soon; /* Do that with every drain, instead of as the last resort. */
	bool pressure_release;    /* Give free pages to the kernel. For the whole process. */
	bool pressure_no_huge;    /* Stop asking for huge pages. Likewise. */
	bool pressure_fragments;  /* Fight fragmentation near memory_limit. Likewise. */

	bool split_locks;   /* Bucket caches and slabs for each 8 CPUs. */
	bool stagger_items; /* Pad items of 2 KiB, 3 KiB and so on, when the zone is created. */
};

/* The record grows only at its end. This is where its last field ends. */
#define UMA_POLICY_SIZE (offsetof(struct uma_policy, stagger_items) + sizeof(bool))

/*
 * uma_conf_set() for one zone. It refuses keys that only the process can have. No other call on the
 * zone may overlap. A change to bucket sizing starts the size afresh.
 */
int uma_zone_conf_set(uma_zone_t zone, const char *settings, char error[UMA_CONF_ERROR_SIZE]);

void uma_zone_get_policy(uma_zone_t zone, struct uma_policy *policy);
/* Sets the fields that have changed. Each that the zone cannot take gets a line on stderr. */
void uma_zone_set_policy(uma_zone_t zone, const struct uma_policy *policy);

/* Those two become these, which touch only the `size` bytes that the program was built with. */
void uma_zone_get_policy_sized(uma_zone_t zone, struct uma_policy *policy, size_t size);
void uma_zone_set_policy_sized(uma_zone_t zone, const struct uma_policy *policy, size_t size);
#define uma_zone_get_policy(zone, ...) uma_zone_get_policy_sized(zone, __VA_ARGS__, UMA_POLICY_SIZE)
#define uma_zone_set_policy(zone, ...) uma_zone_set_policy_sized(zone, __VA_ARGS__, UMA_POLICY_SIZE)

UMA_END_API

#endif
