/*
 * hash.c: finding a slab outside the pool. Slabs are chained by the cell of address space in which
 * they start. A cell is at least as large as a slab, so an item's slab starts in its cell or the
 * one before.
 */
#include "keg/slab.h"
#include "pool/ledger.h"
#include "pool/meta.h"

#define FIRST_CHAINS 32

static uintptr_t
cell_of(const struct keg *keg, const void *address)
{
	return (uintptr_t)address >> floor_log2(next_power_of_two(keg->layout.slab_bytes));
}

static struct slab **
chain_of(const struct slab_hash *hash, uintptr_t cell)
{
	const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);

	return &hash->chains[cell * golden_ratio >> (64 - floor_log2(hash->chain_count))];
}

static void
chain_push(struct keg *keg, struct slab *slab)
{
	ASSERT(lock_is_held(LOCK_KEG_HASH));
	struct slab **chain = chain_of(&keg->hash, cell_of(keg, slab->base));

	slab->same_chain = *chain;
	*chain = slab;
}

static void
chains_free(struct slab **chains, size_t count)
{
	if (count * sizeof(*chains) > META_MAX_BYTES)
		os_unmap(chains, count * sizeof(*chains));
	else if (count > 0)
		meta_free(chains);
}

/* Failure leaves the chains longer, but whole. */
static void
grow_locked(struct keg *keg)
{
	struct slab_hash *hash = &keg->hash;
	struct slab **old = hash->chains;
	size_t old_count = hash->chain_count, count = max_size(4 * old_count, FIRST_CHAINS);
	size_t bytes = count * sizeof(*old);
	struct slab **chains =
	    bytes > META_MAX_BYTES ? os_map_sparse(bytes, os_page_size()) : meta_alloc(bytes);

	if (chains == NULL)
		return;
	hash->chains = chains;
	hash->chain_count = count;
	for (size_t i = 0; i < old_count; i++) {
		for (struct slab *slab = old[i], *next; slab != NULL; slab = next) {
			next = slab->same_chain;
			chain_push(keg, slab);
		}
	}
	chains_free(old, old_count);
}

bool
slab_hash_add(struct keg *keg, struct slab *slab)
{
	struct slab_hash *hash = &keg->hash;

	LOCK_SCOPE(&hash->lock, LOCK_KEG_HASH);
	if (hash->slab_count >= hash->chain_count)
		grow_locked(keg);
	bool added = hash->chain_count > 0;

	if (added) {
		chain_push(keg, slab);
		hash->slab_count++;
	}
	return added;
}

void
slab_hash_remove(struct keg *keg, const struct slab *slab)
{
	LOCK_SCOPE(&keg->hash.lock, LOCK_KEG_HASH);
	struct slab **link = chain_of(&keg->hash, cell_of(keg, slab->base));

	while (*link != slab)
		link = &(*link)->same_chain;
	*link = slab->same_chain;
	keg->hash.slab_count--;
}

struct slab *
slab_hash_find(struct keg *keg, const void *item)
{
	struct slab *slab = NULL;

	lock_acquire(&keg->hash.lock, LOCK_KEG_HASH);
	for (uintptr_t back = 0; back < 2 && slab == NULL && keg->hash.chain_count > 0; back++) {
		slab = *chain_of(&keg->hash, cell_of(keg, item) - back);
		while (slab != NULL &&
		    (uintptr_t)item - (uintptr_t)slab->base >= keg->layout.slab_bytes)
			slab = slab->same_chain;
	}
	lock_release(&keg->hash.lock);
	return slab != NULL ? slab : slab_in_pool(item);
}

void
slab_hash_destroy(struct keg *keg)
{
	chains_free(keg->hash.chains, keg->hash.chain_count);
}
