/*
 * keg.h: slabs cut into items.
 *
 * A slab's record and its bitmap of free items lie outside it, so importing and releasing touch no
 * item. A keg writes to items only to clear them (slab.c, hollow.c).
 */
#pragma once

#include <uma/uma.h>

#include "base/report.h"
#include "keg/shard.h"
#include "os/topology.h"
#include "policy/tuning.h"
#include "pool/pool.h"

#define SLAB_MAX_ITEMS 8192u

/* Allocation flags of the allocator's own. */
#define M_NESTED 0x10000000        /* A bucket zone is asking for a bucket. */
#define M_OPTIONAL 0x20000000      /* Not worth a reclaim. */
#define M_STRICT_DOMAIN 0x40000000 /* No other domain will do. */
#define M_FRESH 0x08000000         /* Pass the bucket cache by. */
#define M_STARVED 0x04000000       /* An import has just found nothing. */
#define M_GROWN 0x02000000         /* For a large block that realloc() is making larger. */
#define M_DIRECT 0x01000000        /* For a block that is to come from its slab, past the caches. */
#define M_INTERNAL_FLAGS \
	(M_DIRECT | M_GROWN | M_STARVED | M_FRESH | M_NESTED | M_OPTIONAL | M_STRICT_DOMAIN)

/* Zone flags of the allocator's own, with FreeBSD's values, since statistics show them. */
#define ZONE_CTORDTOR 0x1000000u
#define ZONE_LIMIT 0x2000000u
#define ZONE_CACHE 0x4000000u
#define ZONE_BUCKET 0x10000000u
#define ZONE_SAMPLED 0x100000u /* Not FreeBSD's: it holds blocks of malloc's, but has no tag. */

/* Slabs are listed by their share of free items: none, each of four quarters, or all. */
enum {
	SLABS_FULL,
	SLABS_FULLEST,
	SLABS_HOLLOW = SLABS_FULLEST + 4, /* Whatever their share, their free pages are purged. */
	SLABS_EMPTY,
	SLAB_LISTS
};

/* The first four fields and the bitmap are guarded by its shard's lock; the rest is constant. */
struct slab {
	struct link link;
	uint32_t free_items;
	uint32_t hollow_bytes; /* Purged, and charged again at the next import. */
	uint8_t list;
	uint8_t source_flag; /* What allocf stored. */
	union {
		struct {
			uint8_t domain, shard;
		};
		uint16_t place; /* Both, for one comparison. */
	};
	bool in_pool;             /* Even under an allocf, if it was preallocated first. */
	_Atomic uint16_t samples; /* The profiler's, which changes it under that lock. */
	char *base;
	struct keg *keg;         /* NULL once the keg is gone and the slab leaked. */
	struct slab *same_chain; /* Guarded by the hash's lock. */
	uint64_t free_map[];
};

/* Some of a domain's slabs. Guarded by its lock; the atomic fields may be read without it. */
struct keg_shard {
	alignas(CACHE_LINE) struct shard shard;
	struct list slabs[SLAB_LISTS];
	_Atomic size_t free_items;
	_Atomic size_t slab_count;
	_Atomic size_t empty_slabs;
	_Atomic size_t hollow_bytes;
	size_t unused_slabs;         /* The fewest that were empty since the keg last aged. */
	size_t fewest_free_items;    /* After any import since then; SIZE_MAX if there was none. */
	uint32_t listed[SLAB_LISTS]; /* How long each list is. */
};

/* Finds slabs whose memory is not the pool's, and so may hold other entries in the page map. */
struct slab_hash {
	struct lock lock;
	struct slab **chains;
	size_t chain_count, slab_count;
	char *kva; /* Address space from uma_zone_reserve_kva(). */
	size_t kva_bytes, kva_used_bytes;
	void *kva_returned; /* Ranges of slabs that failed, linked through their first word. */
};

struct keg_layout {
	size_t size;          /* As requested. */
	size_t stride;        /* From one item to the next. */
	uint64_t odd_inverse; /* Modulo 2^64, of the stride without its factors of two. */
	unsigned stride_twos; /* How many those are. */
	size_t align;
	size_t slab_bytes, slab_align;
	uint32_t slab_items;
};

/* How debugging follows a keg's slabs, and the items of its zones. No lock is held in a call. */
struct keg_watcher {
	size_t redzone_bytes;                   /* After each item. */
	bool (*slab_made)(struct slab *slab);   /* After init. False if memory has run out. */
	void (*slab_doomed)(struct slab *slab); /* Before fini. */
	void (*slab_leaked)(struct slab *slab); /* It outlives the keg. */
	void (*imported)(const struct uma_zone *zone, void *item); /* Before zinit. */
	void (*destructed)(const struct uma_zone *zone, void *item);
};

/* Constant once its zone is warm, except where marked. */
struct keg {
	struct keg_layout layout;
	uint32_t list_scale;
	uint16_t list_ends[SLAB_LISTS]; /* With so many free items, a slab leaves each list. */
	uint32_t flags;
	uint16_t tag; /* For the tag map; 0 for none. */
	uma_init init;
	uma_fini fini;
	uma_alloc allocf;
	uma_free freef;
	uma_zone_t primary; /* Only handed to allocf. */
	const char *name;
	const struct keg_watcher *watcher; /* Or NULL. */
	_Atomic size_t reserve;
	_Atomic bool keep_empty, split_locks; /* From the policy. */
	_Atomic bool preallocated;            /* Since the last reclaim. */
	_Atomic bool warm;
	_Atomic unsigned secondaries;
	_Atomic unsigned turn; /* For round robin. */
	_Atomic unsigned family;
	_Atomic unsigned slabs_in_transit; /* Between a source of its own and its lists. */
	struct slab_hash hash;
	struct shard_set domains[MAX_DOMAINS]; /* Set before the topology is published. */
	struct keg_shard first_shard;
};

struct keg_args {
	const char *name; /* Borrowed. */
	size_t size, align;
	size_t least_slab_bytes;
	bool may_stagger, as_kernel;
	uint32_t flags;
	uint16_t tag;
	const struct keg_watcher *watcher;
};

/* Two addresses, for loops that SSE2 or NEON runs and that compilers leave scalar at -O2. */
typedef uintptr_t address_pair __attribute__((vector_size(16), aligned(8), may_alias));

#define KEG_SHARD_FOREACH(home, keg) \
	SHARD_FOREACH (keg_shard, home, (keg)->domains, topology_domains())

static inline bool
keg_is_hashed(const struct keg *keg)
{
	return keg->allocf != NULL || keg->hash.kva != NULL;
}

static inline void
keg_add_transit(struct keg *keg, int slabs)
{
	/* It stops at zero, for a callback that forked. */
	if (unlikely(keg_is_hashed(keg)) && (slabs > 0 || peek(&keg->slabs_in_transit) != 0))
		atomic_fetch_add(&keg->slabs_in_transit, (unsigned)slabs);
}

/* A walk over shards can miss an item, so a keg that may be unable to make a slab has only one. */
static inline bool
keg_is_split(const struct keg *keg)
{
	return peek(&keg->split_locks) && peek(&keg->reserve) == 0 && !keg_is_hashed(keg);
}

/* Where the calling thread looks first, and puts new slabs. */
static inline struct keg_shard *
keg_own_shard(struct keg *keg, unsigned domain)
{
	if (!keg_is_split(keg))
		return shard_at(&keg->domains[domain], 0);
	return shard_own(&keg->domains[domain], sizeof(struct keg_shard), LOCK_KEG);
}

struct keg_layout keg_layout(const struct keg_args *args);

struct keg *keg_create(const struct keg_args *args);
/* Reports and leaks slabs with live items. */
void keg_destroy(struct keg *keg);

/* Stores up to `count` items, which a stack hands out rising. `domain` may be UMA_ANYDOMAIN. */
size_t keg_import(struct keg *keg, void **items, size_t count, int domain, int flags);
void keg_release(struct keg *keg, void *const *items, size_t count);
void keg_prealloc(struct keg *keg, size_t items);

enum keg_drain {
	KEG_DRAIN_ALL,
	KEG_DRAIN_UNUSED, /* As many as lay empty since the last such call. */
};

/* Frees the empty slabs that neither NOFREE nor the reserve holds. */
void keg_drain(struct keg *keg, int domain, enum keg_drain which);
/* Purges about `most_bytes` of the free pages in part-filled slabs. Returns whether more may
 * follow. */
bool keg_hollow(struct keg *keg, enum keg_drain which, size_t most_bytes);
bool keg_may_hollow(const struct keg *keg);
/* Whether the item's slab is one to empty. If not, imports may now prefer that slab. */
bool keg_should_move(struct keg *keg, const void *item);
/* Bytes in free items that have not been purged. */
size_t keg_loose_bytes(const struct keg *keg);
/* Whether its empty slabs wait for a reclaim or the timer. */
bool keg_keeps_empty_slabs(const struct keg *keg);
/* Bytes in empty slabs that KEG_DRAIN_UNUSED may yet free. */
size_t keg_spare_bytes(const struct keg *keg);
size_t keg_bytes(const struct keg *keg);
size_t keg_free_items(const struct keg *keg);
