/*
 * import.c: taking items out of slabs.
 *
 * The fullest slab goes first, so that sparse ones can empty, and its items in address order, so
 * that what is allocated together lies together however it was freed.
 */
#include <string.h>

#include "keg/callback.h"
#include "keg/lists.h"
#include "os/topology.h"
#include "pool/ledger.h"

/* Stores the slab's lowest `count` free items downward from `end`; it has as many. */
static void
slab_take(struct slab *slab, size_t stride, void **end, size_t count)
{
	ASSERT(count <= slab->free_items);
	void **const start = end - count;
	char *first = slab->base;

	slab->free_items -= (uint32_t)count;
	for (uint64_t *word = slab->free_map; end > start; word++, first += 64 * stride) {
		uint64_t bits = *word;

		if (bits == UINT64_MAX && end - start >= 64) {
			address_pair pair = { (uintptr_t)first + stride, (uintptr_t)first };

#pragma GCC unroll 4
			for (size_t i = 0; i < 64; i += 2, pair += 2 * stride)
				*(address_pair *)(end -= 2) = pair;
			bits = 0;
		}
		for (; bits != 0 && end > start; bits &= bits - 1)
			*--end = first + lowest_bit(bits) * stride;
		*word = bits;
	}
}

/* Reserved items leave one at a time, or one bucket could take them all. */
static size_t
available_locked(const struct keg *keg, const struct keg_shard *home, int flags)
{
	size_t free_items = peek(&home->free_items);

	if (free_items > peek(&keg->reserve))
		return free_items - peek(&keg->reserve);
	return flags & M_USE_RESERVE && free_items > 0;
}

/* Any of its purged pages may be touched from now on. False if the budget has no room for them. */
static COLD bool
recharge_locked(struct keg_shard *home, struct slab *slab)
{
	if (!ledger_charge(slab->hollow_bytes))
		return false;
	tally(&ledger.hollow_bytes, -(size_t)slab->hollow_bytes);
	bump(&home->hollow_bytes, -(size_t)slab->hollow_bytes);
	slab->hollow_bytes = 0;
	return true;
}

static size_t
take_locked(const struct keg *keg, struct keg_shard *home, void **end, size_t count)
{
	size_t taken = 0;

	for (unsigned list = SLABS_FULLEST; list < SLAB_LISTS && taken < count; list++) {
		for (struct link *link = home->slabs[list].first, *next;
		    link != NULL && taken < count; link = next) {
			struct slab *slab = slab_of(link);
			size_t share = min_size(count - taken, slab->free_items);

			next = link->next;
			if (unlikely(slab->hollow_bytes != 0) && !recharge_locked(home, slab))
				continue;
			slab_take(slab, keg->layout.stride, end - taken, share);
			/* One that gather.c has listed as fuller than it is stays there. */
			if (list != SLABS_FULLEST || slab->free_items == 0)
				slab_relist(keg, home, slab);
			taken += share;
		}
	}
	bump(&home->free_items, -taken);
	home->fewest_free_items = min_size(home->fewest_free_items, peek(&home->free_items));
	return taken;
}

/*
 * Comes before a new slab, so that idle shards cost little memory. Only the `needy` take a last
 * slab's worth, since releasing items of many shards costs a lock for each.
 */
static size_t
take_from_others(struct keg *keg, unsigned domain, const struct keg_shard *own, void **end,
    size_t count, bool needy)
{
	struct keg_shard *home;
	size_t taken = 0;

	SHARD_FOREACH_OTHER (home, &keg->domains[domain], &own->shard) {
		size_t free_items = peek(&home->free_items);

		if (free_items < (needy ? 1 : keg->layout.slab_items))
			continue;
		lock_acquire(&home->shard.lock, LOCK_KEG);
		taken += take_locked(
		    keg, home, end - taken, min_size(peek(&home->free_items), count - taken));
		lock_release(&home->shard.lock);
		if (taken == count)
			break;
	}
	return taken;
}

static size_t import_from(struct keg *keg, unsigned domain, void **end, size_t count, int flags);

/* An item from far away is better than none, but a bucket of them is not. */
static size_t
borrow(struct keg *keg, void **end, int flags)
{
	unsigned domains = flags & M_STRICT_DOMAIN ? 1 : topology_domains();
	size_t taken = 0;

	for (unsigned i = 0; domains > 1 && i < domains && taken == 0; i++)
		taken = import_from(keg, i, end, 1, flags | M_NOVM);
	return taken;
}

#define MUST_WAIT SIZE_MAX

/* Stores items downward from `end`. Returns how many, or MUST_WAIT for an M_WAITOK caller. */
static size_t
try_import(struct keg *keg, unsigned domain, void **end, size_t count, int flags, unsigned refusals)
{
	struct keg_shard *home = keg_own_shard(keg, domain);
	struct slab *fresh = NULL;
	size_t taken = 0;
	unsigned waits = 0;

	for (;;) {
		lock_acquire(&home->shard.lock, LOCK_KEG);
		if (fresh != NULL) {
			slab_adopt_locked(home, fresh);
			keg_add_transit(keg, -1);
		}
		size_t available = available_locked(keg, home, taken == 0 ? flags : 0);

		/* Whoever pays for a slab gets an item of it, even if the reserve is short. */
		if (fresh != NULL && taken == 0)
			available = max_size(available, 1);
		taken += take_locked(keg, home, end - taken, min_size(available, count - taken));
		bool at_reserve =
		    peek(&keg->reserve) != 0 && peek(&home->free_items) <= peek(&keg->reserve);

		lock_release(&home->shard.lock);
		if (taken < count)
			taken += take_from_others(keg, domain, home, end - taken, count - taken,
			    flags & M_NOVM || refusals > 0);
		if (taken == count || flags & M_NOVM || (taken > 0 && at_reserve))
			return taken;
		/* The caller has an item; more are not worth a wait or a reclaim. */
		if (taken > 0)
			flags = (flags & ~M_WAITOK) | M_NOWAIT | M_OPTIONAL;
		if (refusals > 0 && !(flags & M_WAITOK))
			return taken;
		keg_add_transit(keg, 1);
		enum slab_result result = slab_create(keg, domain, flags, &fresh);

		if (result == SLAB_MADE)
			continue;
		keg_add_transit(keg, -1);
		if (result == SLAB_INIT_FAILED)
			return taken;
		/* Another thread may have the source's last slab in hand. A callback could be it.
		 */
		if (taken == 0 && !callback_is_running())
			os_wait_for_zero(&keg->slabs_in_transit, TRANSIT_PATIENCE_MS);
		if (flags & M_WAITOK && borrow(keg, end, flags) != 0)
			return 1;
		/* Look again after a refusal: the reclaim may have put items into these slabs. */
		if (flags & M_WAITOK && slab_kva_is_pending(keg))
			os_back_off(waits++);
		else if (refusals++ > 0)
			return MUST_WAIT;
	}
}

struct waiting_import {
	struct keg *keg;
	unsigned domain;
	void **end;
	size_t count, taken;
	int flags;
};

static bool
retry_import(void *arg)
{
	struct waiting_import *call = arg;

	call->taken = try_import(call->keg, call->domain, call->end, call->count, call->flags, 1);
	return call->taken != MUST_WAIT;
}

static size_t
import_from(struct keg *keg, unsigned domain, void **end, size_t count, int flags)
{
	size_t taken = try_import(keg, domain, end, count, flags, 0);

	if (likely(taken != MUST_WAIT))
		return taken;
	struct waiting_import call = { keg, domain, end, count, 0, flags };

	pool_escalate(keg->name, keg->layout.slab_bytes, retry_import, &call);
	return call.taken;
}

static size_t
import(struct keg *keg, void **end, size_t count, int domain, int flags)
{
	unsigned domains = topology_domains();
	size_t taken = 0;

	if (!peek(&keg->warm))
		poke(&keg->warm, true);
	if (domains == 1)
		return import_from(keg, 0, end, count, flags);
	if (domain != UMA_ANYDOMAIN) {
		taken = import_from(keg, (unsigned)domain, end, count, flags);
		return taken != 0 ? taken : borrow(keg, end, flags);
	}
	for (unsigned i = 0; i < domains && taken < count; i++) {
		size_t share = min_size((count + domains - 1) / domains, count - taken);

		taken +=
		    import_from(keg, tally(&keg->turn, 1) % domains, end - taken, share, flags);
		if (taken > 0)
			flags = (flags & ~(M_WAITOK | M_USE_RESERVE)) | M_NOWAIT | M_OPTIONAL;
		else if (flags & M_WAITOK)
			break;
	}
	return taken;
}

size_t
keg_import(struct keg *keg, void **items, size_t count, int domain, int flags)
{
	size_t taken = import(keg, items + count, count, domain, flags);

	/* Hollow slabs make the heap grow without asking the pool. */
	if (unlikely(peek(&ledger.grown_bytes) >= peek(&upcall_marks.growth_bytes)) &&
	    !(keg->flags & ZONE_BUCKET))
		pool_announce_growth(0);
	if (taken < count)
		memmove(items, items + count - taken, taken * sizeof(*items));
	return taken;
}
