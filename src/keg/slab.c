/*
 * slab.c: a slab's pages, from the pool, reserved address space or the caller's allocf; and the
 * keg's init and fini.
 */
#include "keg/slab.h"

#include <string.h>

#include "keg/callback.h"
#include "pool/ledger.h"
#include "pool/meta.h"
#include "pool/space.h"

static bool
needs_zeroes(const struct keg *keg)
{
	return keg->flags & UMA_ZONE_ZINIT || !(keg->flags & (UMA_ZONE_MALLOC | ZONE_BUCKET));
}

static char *
kva_take(struct keg *keg)
{
	struct slab_hash *hash = &keg->hash;
	size_t bytes = keg->layout.slab_bytes;
	char *base = NULL;

	LOCK_SCOPE(&hash->lock, LOCK_KEG_HASH);
	if (hash->kva_used_bytes < hash->kva_bytes && ledger_charge(bytes)) {
		/* Without a returned range, all that is in use lies at the start. */
		base = hash->kva + hash->kva_used_bytes;
		if (hash->kva_returned != NULL) {
			base = hash->kva_returned;
			hash->kva_returned = *(void **)hash->kva_returned;
			memset(base, 0, sizeof(void *));
		}
		hash->kva_used_bytes += bytes;
		tally(&pool.outside_bytes, bytes);
	}
	return base;
}

static char *
allocf_take(struct keg *keg, struct slab *slab, int flags)
{
	const struct keg_layout *layout = &keg->layout;
	const struct callback_frame frame = callback_begin(peek(&keg->family));
	char *base = keg->allocf(keg->primary, layout->slab_bytes, slab->domain, &slab->source_flag,
	    (flags & ~M_INTERNAL_FLAGS) | (needs_zeroes(keg) ? M_ZERO : 0));

	callback_end(&frame, 0);
	if ((uintptr_t)base % layout->align != 0)
		panic("zone %s: allocf returned %p, which is not aligned to %zu", keg->name,
		    (void *)base, layout->align);
	if (base != NULL)
		tally(&pool.outside_bytes, layout->slab_bytes);
	return base;
}

/* Items of up to a page cover every page. Those of the rest need not be touched at all. */
static bool
is_surely_dense(const struct keg *keg)
{
	return keg->layout.stride <= os_page_size() &&
	    !(keg->flags & (UMA_ZONE_PCPU | UMA_ZONE_NOTOUCH | ZONE_BUCKET));
}

static enum kind
kind_of(const struct keg *keg)
{
	return is_surely_dense(keg) || keg->flags & ZONE_BUCKET
	    ? KIND_NONE
	    : kind_of_size(KIND_PLAIN, keg->layout.stride);
}

static char *
pool_take(struct keg *keg, unsigned domain, int flags)
{
	const bool dense = is_surely_dense(keg) &&
	    peek(&keg_own_shard(keg, domain)->slab_count) >= DENSE_KEG_SLABS;
	const struct pool_request request = {
		.kind = kind_of(keg),
		.bytes = keg->layout.slab_bytes,
		.align = keg->layout.slab_align,
		.domain = domain,
		.flags = (needs_zeroes(keg) ? POOL_ZERO : 0u) |
		    (keg->flags & ZONE_BUCKET ? POOL_INTERNAL : 0u) |
		    (flags & M_OPTIONAL ? POOL_OPTIONAL : 0u) | (dense ? POOL_DENSE : 0u),
	};

	return pool_alloc(&request);
}

/* Sets the page map and the tag map for a slab of the pool; NULL clears them. */
static void
publish(const struct keg *keg, const struct slab *slab, const struct slab *owner)
{
	const struct keg_layout *layout = &keg->layout;
	uintptr_t base = (uintptr_t)slab->base;
	uintptr_t last_item = (uintptr_t)slab->base + (layout->slab_items - 1) * layout->stride;
	size_t step = max_size(layout->stride, os_page_size());

	for (uintptr_t at = base; at <= last_item; at += step)
		pagemap_set(at, (uintptr_t)owner);
	if (keg->tag != 0)
		space_tag(base, layout->slab_bytes, slab->domain, owner != NULL ? keg->tag : 0);
}

static void
pages_give_back(struct keg *keg, const struct slab *slab)
{
	size_t bytes = keg->layout.slab_bytes;

	if (keg->allocf != NULL && !slab->in_pool) {
		tally(&pool.outside_bytes, -bytes);
		if (keg->freef != NULL) {
			const struct callback_frame frame = callback_begin(peek(&keg->family));

			keg->freef(slab->base, bytes, slab->source_flag);
			callback_end(&frame, keg->layout.slab_items);
		}
	} else if (keg->hash.kva != NULL) {
		/* Only after a failure. The zone's limit counts on the range being used again. */
		if (!os_advise(slab->base, bytes, OS_PURGE))
			memset(slab->base, 0, bytes);
		ledger_refund(bytes);
		tally(&pool.outside_bytes, -bytes);
		lock_acquire(&keg->hash.lock, LOCK_KEG_HASH);
		*(void **)(void *)slab->base = keg->hash.kva_returned;
		keg->hash.kva_returned = slab->base;
		keg->hash.kva_used_bytes -= bytes;
		lock_release(&keg->hash.lock);
	} else {
		if (keg->flags & UMA_ZONE_NODUMP)
			os_advise(slab->base, bytes, OS_DUMP);
		if (slab->hollow_bytes != 0)
			pool_discard(slab->base, bytes, kind_of(keg), slab->hollow_bytes);
		else
			pool_free(slab->base, bytes, kind_of(keg));
	}
}

/* A record with pages, findable by address. */
static struct slab *
slab_obtain(struct keg *keg, unsigned domain, int flags)
{
	size_t words = round_up(keg->layout.slab_items, 64) / 64;
	struct slab *slab =
	    meta_alloc(sizeof(*slab) + (words + (keg->watcher != NULL)) * sizeof(uint64_t));

	if (slab == NULL)
		return NULL;
	slab->keg = keg;
	slab->in_pool = !keg_is_hashed(keg);
	slab->domain = (uint8_t)domain;
	slab->free_items = keg->layout.slab_items;
	memset(slab->free_map, 0xff, words * sizeof(uint64_t));
	slab->free_map[words - 1] >>= words * 64 - slab->free_items;
	if (keg->allocf != NULL)
		slab->base = allocf_take(keg, slab, flags);
	else
		slab->base = keg->hash.kva != NULL ? kva_take(keg) : pool_take(keg, domain, flags);
	if (slab->base != NULL && !slab->in_pool && !slab_hash_add(keg, slab)) {
		pages_give_back(keg, slab);
		slab->base = NULL;
	}
	if (slab->base == NULL) {
		meta_free(slab);
		return NULL;
	}
	if (slab->in_pool)
		publish(keg, slab, slab);
	if (keg->flags & UMA_ZONE_NODUMP && keg->allocf == NULL)
		os_advise(slab->base, keg->layout.slab_bytes, OS_NO_DUMP);
	return slab;
}

/* Runs fini on the first `items` items, last first, and frees the slab. */
static void
slab_unmake(struct keg *keg, struct slab *slab, size_t items)
{
	if (keg->fini != NULL) {
		const struct callback_frame frame = callback_begin(peek(&keg->family));

		for (size_t i = items; i-- > 0;)
			keg->fini(slab->base + i * keg->layout.stride, (int)keg->layout.size);
		callback_end(&frame, items);
	}
	if (slab->in_pool)
		publish(keg, slab, NULL);
	else
		slab_hash_remove(keg, slab);
	pages_give_back(keg, slab);
	meta_free(slab);
}

enum slab_result
slab_create(struct keg *keg, unsigned domain, int flags, struct slab **slab)
{
	ASSERT(no_lock_is_held());
	if (keg->freef != NULL && keg->allocf == NULL)
		panic("zone %s: it has a freef but no allocf", keg->name);
	pool_check_soft_limit();
	*slab = slab_obtain(keg, domain, flags);
	if (*slab == NULL)
		return SLAB_NO_MEMORY;
	const size_t items = keg->layout.slab_items;
	size_t done = items;

	if (keg->init != NULL) {
		const struct callback_frame frame = callback_begin(peek(&keg->family));

		for (done = 0; done < items &&
		    keg->init((*slab)->base + done * keg->layout.stride, (int)keg->layout.size,
			flags & ~M_INTERNAL_FLAGS) == 0;)
			done++;
		callback_end(&frame, 0);
	}
	if (done < items)
		slab_unmake(keg, *slab, done);
	else if (keg->watcher == NULL || keg->watcher->slab_made(*slab))
		return SLAB_MADE;
	else
		slab_destroy(keg, *slab);
	*slab = NULL;
	return done < items ? SLAB_INIT_FAILED : SLAB_NO_MEMORY;
}

void
slab_destroy(struct keg *keg, struct slab *slab)
{
	ASSERT(no_lock_is_held());
	if (keg->watcher != NULL)
		keg->watcher->slab_doomed(slab);
	slab_unmake(keg, slab, keg->layout.slab_items);
}

bool
slab_reserve_kva(struct keg *keg, size_t slabs)
{
	size_t bytes = slabs * keg->layout.slab_bytes;

	if (bytes == 0 || bytes > POOL_MAX_BYTES)
		return false;
	keg->hash.kva = os_map_sparse(bytes, keg->layout.slab_align);
	keg->hash.kva_bytes = bytes;
	return keg->hash.kva != NULL;
}

bool
slab_kva_is_pending(struct keg *keg)
{
	LOCK_SCOPE(&keg->hash.lock, LOCK_KEG_HASH);
	return keg->hash.kva_used_bytes > keg_bytes(keg);
}

void
slab_release_kva(const struct keg *keg)
{
	const struct slab_hash *hash = &keg->hash;
	size_t cut_bytes = hash->kva_used_bytes;

	for (void *range = hash->kva_returned, *next; range != NULL; range = next) {
		next = *(void **)range;
		os_unmap(range, keg->layout.slab_bytes);
		cut_bytes += keg->layout.slab_bytes;
	}
	if (hash->kva != NULL && cut_bytes < hash->kva_bytes)
		os_unmap(hash->kva + cut_bytes, hash->kva_bytes - cut_bytes);
}
