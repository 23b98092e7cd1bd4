/*
 * uma.h: FreeBSD's zone(9), typed object caches.
 *
 * Every call is thread-safe unless it says otherwise. A zone is cold until its first allocation.
 * Misuse that would panic the kernel writes one line to stderr and aborts.
 */
#ifndef UMA_UMA_H
#define UMA_UMA_H

#include <uma/cache.h>

/* Allocation flags. Give exactly one of M_NOWAIT and M_WAITOK. */
#define M_NOWAIT 0x0001      /* NULL at the zone's limit, or when memory has run out. */
#define M_WAITOK 0x0002      /* Sleep at the limit; abort if the system has no memory. */
#define M_ZERO 0x0100        /* Clear the item, after its ctor. */
#define M_NOVM 0x0200        /* Make no new slab. Needs M_NOWAIT. */
#define M_USE_RESERVE 0x0400 /* May take reserved items. */
#define M_NODUMP 0x0800      /* Accepted; only UMA_ZONE_NODUMP has an effect. */
#define M_EXEC 0x4000        /* Refused: no item is executable. */

/* Zone flags. */
#define UMA_ZONE_UNMANAGED 0x0001   /* Only uma_zone_reclaim() takes memory from it. */
#define UMA_ZONE_ZINIT 0x0002       /* Items start zeroed; replaces the keg's init. */
#define UMA_ZONE_CONTIG 0x0004      /* The smallest slab that holds an item. */
#define UMA_ZONE_NOTOUCH 0x0008     /* The allocator never reads or writes its items. */
#define UMA_ZONE_MALLOC 0x0010      /* Backs malloc: new slabs are not zeroed. */
#define UMA_ZONE_NOFREE 0x0020      /* Slabs stay for ever, so memory keeps its type. */
#define UMA_ZONE_MTXCLASS 0x0040    /* Accepted, no effect. */
#define UMA_ZONE_VM 0x0080          /* Its buckets are allocated with M_NOVM. */
#define UMA_ZONE_NOTPAGE 0x0100     /* Its page source is not ordinary memory. */
#define UMA_ZONE_SECONDARY 0x0200   /* Set by uma_zsecond_create(). */
#define UMA_ZONE_NOBUCKET 0x0400    /* No caching. */
#define UMA_ZONE_MAXBUCKET 0x0800   /* Buckets of 254 that never shrink. */
#define UMA_ZONE_NOTRIM 0x1000      /* Global trims pass it by. */
#define UMA_ZONE_CACHESPREAD 0x2000 /* Items start on different cache lines of a page. */
#define UMA_ZONE_NODUMP 0x4000      /* Left out of core dumps. */
#define UMA_ZONE_PCPU 0x8000        /* An item has a copy for each CPU. */
#define UMA_ZONE_FIRSTTOUCH 0x10000 /* Items come from the caller's NUMA domain. */
#define UMA_ZONE_ROUNDROBIN 0x20000 /* Items come from each domain in turn. */
#define UMA_ZONE_SMR 0x40000        /* Freed items wait for readers; see <uma/smr.h>. */
#define UMA_ZONE_NOKASAN 0x80000    /* Hidden from memory checkers. */

/* Alignment masks: the alignment less one. */
#define UMA_ALIGN_PTR ((int)sizeof(void *) - 1)
#define UMA_ALIGN_LONG ((int)sizeof(long) - 1)
#define UMA_ALIGN_INT ((int)sizeof(int) - 1)
#define UMA_ALIGN_SHORT ((int)sizeof(short) - 1)
#define UMA_ALIGN_CHAR 0
#define UMA_ALIGN_CACHE ((int)uma_get_cache_align_mask())
#define UMA_ALIGN_CACHE_AND_MASK(mask) (UMA_ALIGN_CACHE | (int)(mask))
#define UMA_ALIGNOF(type) ((int)__alignof__(type) - 1)

#define UMA_ANYDOMAIN (-1)
#define UMA_SMALLEST_UNIT 8
#define UMA_MAX_ITEM_SIZE ((size_t)1 << 30)

#define UMA_RECLAIM_DRAIN 1     /* Empty the bucket caches and free empty slabs. */
#define UMA_RECLAIM_DRAIN_CPU 2 /* The same, after emptying every thread's caches. */
#define UMA_RECLAIM_TRIM 3      /* Cut the bucket caches to their working sets. */

/* Values for a page source's `*pflag`, which the allocator only hands back. */
#define UMA_SLAB_BOOT 0x01
#define UMA_SLAB_KERNEL 0x04
#define UMA_SLAB_PRIV 0x08

UMA_BEGIN_API

typedef struct uma_zone *uma_zone_t;
typedef struct smr *smr_t;
#ifndef UMA_KERNEL
typedef size_t vm_size_t;
#endif

/*
 * An item lives through init (zinit (ctor dtor)* zfini)* fini. Callbacks run with no allocator
 * lock held, on any thread. They may use other zones, and return 0 or an errno.
 */
typedef int (*uma_ctor)(void *mem, int size, void *arg, int flags);
typedef void (*uma_dtor)(void *mem, int size, void *arg);
typedef int (*uma_init)(void *mem, int size, int flags);
typedef void (*uma_fini)(void *mem, int size);
/* Stores up to `count` items and returns how many. Calls may overlap. */
typedef int (*uma_import)(void *arg, void **store, int count, int domain, int flags);
typedef void (*uma_release)(void *arg, void **store, int count);
/* One slab: aligned to a page and to the items, and zeroed if `wait` has M_ZERO. */
typedef void *(*uma_alloc)(uma_zone_t zone, vm_size_t size, int domain, uint8_t *pflag, int wait);
typedef void (*uma_free)(void *item, vm_size_t size, uint8_t pflag);
typedef void (*uma_maxaction_t)(uma_zone_t zone, int hits);

/* Creation copies the first 63 bytes of `name`, and never returns NULL. */
uma_zone_t uma_zcreate(const char *name, size_t size, uma_ctor ctor, uma_dtor dtor, uma_init uminit,
    uma_fini fini, int align, uint32_t flags);
/* A zone with its own callbacks, caches and limit on the slabs of `primary`. Destroy it first. */
uma_zone_t uma_zsecond_create(const char *name, uma_ctor ctor, uma_dtor dtor, uma_init zinit,
    uma_fini zfini, uma_zone_t primary);
/* A zone that caches the caller's own items, and touches them only for M_ZERO. */
uma_zone_t uma_zcache_create(const char *name, int size, uma_ctor ctor, uma_dtor dtor,
    uma_init zinit, uma_fini zfini, uma_import zimport, uma_release zrelease, void *arg, int flags);
/* No other call on the zone may overlap. Slabs with live items are reported and left mapped. */
void uma_zdestroy(uma_zone_t zone);

/* NULL under M_WAITOK only if a callback failed. `arg` goes to the ctor or dtor. */
UMA_INLINE void *uma_zalloc_arg(uma_zone_t zone, void *arg, int flags);
UMA_INLINE void *uma_zalloc(uma_zone_t zone, int flags);
/* Any thread may free. NULL does nothing. */
UMA_INLINE void uma_zfree_arg(uma_zone_t zone, void *item, void *arg);
UMA_INLINE void uma_zfree(uma_zone_t zone, void *item);
/* Returns how many items it stored. M_WAITOK sleeps at a limit only for the first. */
size_t uma_zalloc_batch(uma_zone_t zone, void **items, size_t count, int flags);
/* No item may be NULL. */
void uma_zfree_batch(uma_zone_t zone, void **items, size_t count);
/* An item of one NUMA domain, from a first-touch zone without SMR. */
void *uma_zalloc_domain(uma_zone_t zone, void *arg, int domain, int flags);
/* Whether moving this item would help to empty a slab. Also empties the zone's caches. */
bool uma_zshould_move(uma_zone_t zone, const void *item);
/* For such a move: these pass the caches by. Not for an SMR zone. */
void *uma_zalloc_direct(uma_zone_t zone, void *arg, int flags);
void uma_zfree_direct(uma_zone_t zone, void *item, void *arg);
/* Returns once an item could be allocated. Reserves nothing. */
void uma_zwait(uma_zone_t zone);

/* Per-CPU zones. Threads may share a copy, so update it atomically. M_ZERO clears every copy. */
void *uma_zalloc_pcpu_arg(uma_zone_t zone, void *arg, int flags);
void *uma_zalloc_pcpu(uma_zone_t zone, int flags);
void uma_zfree_pcpu_arg(uma_zone_t zone, void *item, void *arg);
void uma_zfree_pcpu(uma_zone_t zone, void *item);
unsigned int uma_ncpus(void);
unsigned int uma_curcpu(void);
/* A shared per-CPU zone of items of 4, 8, 16, 32 or 64 bytes. */
uma_zone_t uma_pcpu_zone(size_t size);
#define pcpu_zone_4 uma_pcpu_zone(4)
#define pcpu_zone_8 uma_pcpu_zone(8)
#define pcpu_zone_16 uma_pcpu_zone(16)
#define pcpu_zone_32 uma_pcpu_zone(32)
#define pcpu_zone_64 uma_pcpu_zone(64)
#ifndef UMA_KERNEL
#define UMA_PCPU_ALLOC_SIZE 4096 /* Distance between the copies of an item. */
#define zpcpu_get_cpu(item, cpu) \
	((__typeof__(&*(item)))((uintptr_t)(item) + (size_t)(cpu) * UMA_PCPU_ALLOC_SIZE))
#define zpcpu_get(item) zpcpu_get_cpu(item, uma_curcpu())
#endif

/* SMR zones take only this pair. Free outside any read section; the dtor runs once it is safe. */
UMA_INLINE void *uma_zalloc_smr(uma_zone_t zone, int flags);
UMA_INLINE void uma_zfree_smr(uma_zone_t zone, void *item);
void uma_zone_set_smr(uma_zone_t zone, smr_t smr); /* Cold only. */
smr_t uma_zone_get_smr(uma_zone_t zone);

/* `req` is a UMA_RECLAIM_ value. Freed pages leave the resident set. */
void uma_reclaim(int req);
void uma_reclaim_domain(int req, int domain);
void uma_zone_reclaim(uma_zone_t zone, int req);
void uma_zone_reclaim_domain(uma_zone_t zone, int req, int domain);
/* Asks for the low-memory callbacks and a DRAIN_CPU, soon and at most once a second. */
void uma_reclaim_wakeup(void);

/* Limits the items in callers' hands, and returns `nitems`. The first call needs a cold zone. */
int uma_zone_set_max(uma_zone_t zone, int nitems);
int uma_zone_get_max(uma_zone_t zone);
/* Bounds the free items that uma_ncpus() threads and the zone keep cached. */
void uma_zone_set_maxcache(uma_zone_t zone, int nitems);
int uma_zone_get_cur(uma_zone_t zone);
/* True while a thread sleeps at the limit. */
int uma_zone_exhausted(uma_zone_t zone);
/* Bytes in the keg's slabs; for a cache zone, in its bucket cache. */
size_t uma_zone_memory(uma_zone_t zone);
/* Makes slabs for `itemcnt` items now. They stay until a reclaim. */
void uma_prealloc(uma_zone_t zone, int itemcnt);

/* Cold only, from here to uma_zone_set_freef(). */
/* Keeps `nitems` free items, once they exist, for M_USE_RESERVE. */
void uma_zone_reserve(uma_zone_t zone, int nitems);
/* Sets address space aside and limits the zone to it. Returns 1, or 0 if there is none. */
int uma_zone_reserve_kva(uma_zone_t zone, int nitems);
/* Printed at the limit, at most every five minutes. The string is borrowed. */
void uma_zone_set_warning(uma_zone_t zone, const char *warning);
/* Run by the helper thread, or else by one that meets the limit. Hits in quick succession merge. */
void uma_zone_set_maxaction(uma_zone_t zone, uma_maxaction_t maxaction);
void uma_zone_set_init(uma_zone_t zone, uma_init uminit);
void uma_zone_set_fini(uma_zone_t zone, uma_fini fini);
void uma_zone_set_zinit(uma_zone_t zone, uma_init zinit);
void uma_zone_set_zfini(uma_zone_t zone, uma_fini zfini);
/* Slabs that uma_prealloc() took from the heap stay in use, and never go to `freef`. */
void uma_zone_set_allocf(uma_zone_t zone, uma_alloc allocf);
void uma_zone_set_freef(uma_zone_t zone, uma_free freef);

void uma_set_cache_align_mask(unsigned int mask);
unsigned int uma_get_cache_align_mask(void);

/* Bytes in slabs and large blocks, and a soft limit on them: passing it starts a reclaim. */
unsigned long uma_size(void);
unsigned long uma_limit(void);
void uma_set_limit(unsigned long limit);
long uma_avail(void);

/* The out-of-line halves of the inline functions. */
void *uma_zalloc_slow(uma_zone_t zone, void *arg, int flags);
void uma_zfree_slow(uma_zone_t zone, void *item, void *arg);
void uma_zfree_late(uma_zone_t zone);
void *uma_zalloc_smr_slow(uma_zone_t zone, int flags);
void uma_zfree_smr_slow(uma_zone_t zone, void *item);

#ifndef UMA_NO_INLINE

/* The offset of head number `index`: 0 serves the plain calls and 1 the SMR calls. */
#define UMA_HEAD_CACHE(zone, index, field) \
	uma_cache_at(__atomic_load_n(      \
	    &((const struct uma_zone_head *)(const void *)(zone))[index].field, __ATOMIC_RELAXED))

/* Valid flags that ask for nothing but an item. Constant flags make this free. */
#define UMA_FLAGS_ARE_PLAIN(flags)                                          \
	(((flags) & (M_NOWAIT | M_WAITOK | M_ZERO | M_EXEC)) == M_NOWAIT || \
	    ((flags) & (M_NOWAIT | M_WAITOK | M_ZERO | M_EXEC | M_NOVM)) == M_WAITOK)

UMA_INLINE void *
uma_zalloc_arg(uma_zone_t zone, void *arg, int flags)
{
	void **item;

	if (UMA_LIKELY(UMA_FLAGS_ARE_PLAIN(flags) &&
		uma_cache_pop(UMA_HEAD_CACHE(zone, 0, alloc_offset), 1, &item)))
		return uma_cache_item(*item);
	return uma_zalloc_slow(zone, arg, flags);
}

UMA_INLINE void *
uma_zalloc(uma_zone_t zone, int flags)
{
	return uma_zalloc_arg(zone, NULL, flags);
}

UMA_INLINE void
uma_zfree_arg(uma_zone_t zone, void *item, void *arg)
{
	struct uma_cache *cache = UMA_HEAD_CACHE(zone, 0, free_offset);
	uintptr_t top = __atomic_load_n(&cache->top, __ATOMIC_RELAXED);

	if (UMA_UNLIKELY(item == NULL) ||
	    UMA_LIKELY(uma_cache_push_at(cache, top, &cache->ceil, item)))
		return;
	if (!uma_cache_push_at(cache, top, &cache->limited_ceil, item))
		uma_zfree_slow(zone, item, arg);
	else if (uma_cache_closed_meanwhile(cache))
		uma_zfree_late(zone);
}

UMA_INLINE void
uma_zfree(uma_zone_t zone, void *item)
{
	uma_zfree_arg(zone, item, NULL);
}

UMA_INLINE void *
uma_zalloc_smr(uma_zone_t zone, int flags)
{
	void **item;

	if (UMA_LIKELY(UMA_FLAGS_ARE_PLAIN(flags) &&
		uma_cache_pop(UMA_HEAD_CACHE(zone, 1, alloc_offset), 1, &item)))
		return uma_cache_item(*item);
	return uma_zalloc_smr_slow(zone, flags);
}

UMA_INLINE void
uma_zfree_smr(uma_zone_t zone, void *item)
{
	struct uma_cache *cache = UMA_HEAD_CACHE(zone, 1, free_offset);

	if (UMA_UNLIKELY(item == NULL || !uma_cache_push(cache, &cache->ceil, item)))
		uma_zfree_smr_slow(zone, item);
}

#endif

UMA_END_API

#endif
