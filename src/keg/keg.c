/*
 * keg.c: taking items out of slabs and putting them back.
 *
 * An import takes the fullest slab first, so that sparse ones can empty, and its items in address
 * order, so that what is allocated together lies together however it was freed.
 */
#include "keg/keg.h"

#include <string.h>

#include "keg/slab.h"
#include "os/topology.h"
#include "pool/hook.h"
#include "pool/meta.h"

#define LIST_SCALE_SHIFT 16
#define STRETCHES_AT_ONCE 128
/* A zone without buckets keeps one small empty slab, or it would make one for each item. */
#define SMALL_SLAB_BYTES (64 * KIB)

static struct slab *
slab_of(struct link *link)
{
	return CONTAINER_OF(link, struct slab, link);
}

struct keg *
keg_create(const struct keg_args *args)
{
	struct keg *keg = meta_alloc(sizeof(*keg));

	if (keg == NULL)
		return NULL;
	keg->layout = keg_layout(args);
	keg->stride_inverse = (UINT64_C(1) << 32) / keg->layout.stride + 1;
	keg->list_scale =
	    ((SLABS_EMPTY - SLABS_FULLEST) << LIST_SCALE_SHIFT) / keg->layout.slab_items;
	keg->name = args->name;
	keg->flags = args->flags;
	keg->tag = args->tag;
	keg->watcher = args->watcher;
	keg->domains[0] = &keg->first_domain;
	return keg;
}

bool
keg_add_domains(struct keg *keg, unsigned domains)
{
	for (unsigned i = 1; i < domains; i++)
		if (keg->domains[i] == NULL &&
		    (keg->domains[i] = meta_alloc(sizeof(struct keg_domain))) == NULL)
			return false;
	return true;
}

static inline unsigned
list_for(const struct keg *keg, const struct slab *slab)
{
	if (slab->free_items == keg->layout.slab_items)
		return SLABS_EMPTY;
	if (slab->free_items == 0)
		return SLABS_FULL;
	return SLABS_FULLEST + (slab->free_items * keg->list_scale >> LIST_SCALE_SHIFT);
}

static void
slab_enlist(struct keg_domain *home, struct slab *slab, unsigned list)
{
	slab->list = (uint8_t)list;
	list_push(&home->slabs[list], &slab->link);
	if (list == SLABS_EMPTY)
		poke(&home->empty_slabs, peek(&home->empty_slabs) + 1);
}

static void
slab_unlist(struct keg_domain *home, struct slab *slab)
{
	list_remove(&home->slabs[slab->list], &slab->link);
	if (slab->list == SLABS_EMPTY) {
		poke(&home->empty_slabs, peek(&home->empty_slabs) - 1);
		home->unused_slabs = min_size(home->unused_slabs, peek(&home->empty_slabs));
	}
}

static inline void
slab_relist(const struct keg *keg, struct keg_domain *home, struct slab *slab)
{
	unsigned list = list_for(keg, slab);

	if (list != slab->list) {
		slab_unlist(home, slab);
		slab_enlist(home, slab, list);
	}
}

static void
slab_adopt_locked(struct keg_domain *home, struct slab *slab)
{
	slab_enlist(home, slab, SLABS_EMPTY);
	home->free_items += slab->free_items;
	poke(&home->slab_count, peek(&home->slab_count) + 1);
}

/* Moves an empty slab to `doomed`, for slabs_destroy() once the lock is released. */
static void
slab_disown_locked(struct keg_domain *home, struct slab *slab, struct list *doomed)
{
	slab_unlist(home, slab);
	home->free_items -= slab->free_items;
	poke(&home->slab_count, peek(&home->slab_count) - 1);
	list_push(doomed, &slab->link);
}

static void
slabs_destroy(struct keg *keg, const struct list *doomed)
{
	for (struct link *link = doomed->first, *next; link != NULL; link = next) {
		next = link->next;
		slab_destroy(keg, slab_of(link));
	}
}

/* Stores the slab's lowest `count` free items downward from `end`; it has as many. */
static void
slab_take(struct slab *slab, size_t stride, void **end, size_t count)
{
	void **const start = end - count;
	char *first = slab->base;

	slab->free_items -= (uint32_t)count;
	for (uint64_t *word = slab->free_map; end > start; word++, first += 64 * stride) {
		uint64_t bits = *word;

		if (bits == UINT64_MAX && end - start >= 64) {
			/* A fresh slab's case, in a form that the compiler vectorises. */
			uintptr_t item = (uintptr_t)first + 64 * stride;

			end -= 64;
			for (size_t i = 0; i < 64; i++)
				end[i] = (void *)(item -= stride);
			bits = 0;
		}
		for (; bits != 0 && end > start; bits &= bits - 1)
			*--end = first + lowest_bit(bits) * stride;
		*word = bits;
	}
}

/* Reserved items leave one at a time, or one bucket could take them all. */
static size_t
available_locked(const struct keg *keg, const struct keg_domain *home, int flags)
{
	if (home->free_items > peek(&keg->reserve))
		return home->free_items - peek(&keg->reserve);
	return flags & M_USE_RESERVE && home->free_items > 0;
}

static size_t
take_locked(const struct keg *keg, struct keg_domain *home, void **end, size_t count)
{
	unsigned list = SLABS_FULLEST;

	for (size_t taken = 0; taken < count;) {
		while (home->slabs[list].first == NULL)
			list++;
		struct slab *slab = slab_of(home->slabs[list].first);
		size_t share = min_size(count - taken, slab->free_items);

		slab_take(slab, keg->layout.stride, end - taken, share);
		slab_relist(keg, home, slab);
		taken += share;
	}
	home->free_items -= count;
	return count;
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

/* Stores items downward from `end`. */
static size_t
import_from(struct keg *keg, unsigned domain, void **end, size_t count, int flags)
{
	struct keg_domain *home = keg->domains[domain];
	struct slab *fresh = NULL;
	size_t taken = 0;
	unsigned refusals = 0, waits = 0;

	for (;;) {
		lock_acquire(&home->lock, LOCK_KEG);
		if (fresh != NULL)
			slab_adopt_locked(home, fresh);
		size_t available = available_locked(keg, home, taken == 0 ? flags : 0);

		/* Whoever pays for a slab gets an item of it, even if the reserve is short. */
		if (fresh != NULL && taken == 0)
			available = max_size(available, 1);
		taken += take_locked(keg, home, end - taken, min_size(available, count - taken));
		bool at_reserve =
		    peek(&keg->reserve) != 0 && home->free_items <= peek(&keg->reserve);

		lock_release(&home->lock);
		if (taken == count || flags & M_NOVM || (taken > 0 && at_reserve))
			return taken;
		/* The caller has what it must have; the rest is not worth waiting or reclaiming
		 * for. */
		if (taken > 0)
			flags = (flags & ~M_WAITOK) | M_NOWAIT | M_OPTIONAL;
		if (refusals > 0 && !(flags & M_WAITOK))
			return taken;
		enum slab_result result = slab_create(keg, domain, flags, &fresh);

		if (result == SLAB_INIT_FAILED)
			return taken;
		if (result == SLAB_MADE)
			continue;
		if (flags & M_WAITOK && borrow(keg, end, flags) != 0)
			return 1;
		/* Look again after a refusal: the reclaim may have put items into these slabs. */
		if (flags & M_WAITOK && slab_kva_is_pending(keg))
			os_back_off(waits++);
		else if (refusals++ > 0)
			hook_wait_for_memory(keg->name, keg->layout.slab_bytes, refusals - 2);
	}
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

	if (taken < count)
		memmove(items, items + count - taken, taken * sizeof(*items));
	return taken;
}

static bool
keeps_slabs_for_ever(const struct keg *keg)
{
	return keg->flags & UMA_ZONE_NOFREE || (keg->allocf != NULL && keg->freef == NULL);
}

bool
keg_keeps_empty_slabs(const struct keg *keg)
{
	return peek(&keg->keep_empty) || keg->init != NULL || keg->fini != NULL ||
	    keg->allocf != NULL || peek(&keg->reserve) != 0 || peek(&keg->preallocated) ||
	    keg->flags & (UMA_ZONE_NOFREE | UMA_ZONE_UNMANAGED | UMA_ZONE_NOTRIM);
}

static COLD _Noreturn void
bad_free(const struct keg *keg, const char *fault, const void *item)
{
	panic("%s free of %p to zone %s", fault, item, keg->name);
}

/* Neighbouring items of one slab. */
struct stretch {
	struct slab *slab;
	uint32_t first, count;
};

/* How many of `items` follow one another at a distance of `step`. */
static inline size_t
run_length(void *const *items, size_t most, uintptr_t step)
{
	uintptr_t next = (uintptr_t)items[0] + step;
	size_t count = 1;

	for (; count < most && (uintptr_t)items[count] == next; next += step)
		count++;
	return count;
}

/* The first item, and with it any neighbours that follow in rising or falling order. */
static inline struct stretch
locate(struct keg *keg, void *const *items, size_t count)
{
	const size_t stride = keg->layout.stride, slab_items = keg->layout.slab_items;
	struct slab *slab = slab_find(keg, items[0]);

	if (unlikely(slab == NULL))
		bad_free(keg, "invalid", items[0]);
	size_t index = slab_index(keg, (uintptr_t)items[0] - (uintptr_t)slab->base);
	uintptr_t step = count > 1 ? (uintptr_t)items[1] - (uintptr_t)items[0] : 0;

	if (unlikely(index >= slab_items))
		bad_free(keg, "unaligned", items[0]);
	if (step == stride) {
		count = run_length(items, min_size(count, slab_items - index), step);
	} else if (step == -stride) {
		count = run_length(items, min_size(count, index + 1), step);
		index -= count - 1;
	} else {
		count = 1;
		__builtin_prefetch(&slab->free_map[index / 64], 1);
	}
	return (struct stretch){ slab, (uint32_t)index, (uint32_t)count };
}

static inline void
mark_bits(const struct keg *keg, struct slab *slab, size_t word, uint64_t bits)
{
	uint64_t twice = slab->free_map[word] & bits;

	if (unlikely(twice != 0))
		bad_free(keg, "duplicate",
		    slab->base + (word * 64 + lowest_bit(twice)) * keg->layout.stride);
	slab->free_map[word] |= bits;
}

static inline void
mark_free(const struct keg *keg, struct stretch stretch)
{
	size_t word = stretch.first / 64, last = stretch.first + stretch.count - 1;
	uint64_t bits = UINT64_MAX << stretch.first % 64;

	for (; word < last / 64; word++, bits = UINT64_MAX)
		mark_bits(keg, stretch.slab, word, bits);
	mark_bits(keg, stretch.slab, word, bits & UINT64_MAX >> (63 - last % 64));
	stretch.slab->free_items += stretch.count;
}

enum keep {
	KEEP_NONE,
	KEEP_LAST,
	KEEP_ALL
};

/* Frees stretches for as long as they lie in one domain, and returns the first that does not. */
static const struct stretch *
free_stretches(const struct keg *keg, const struct stretch *stretch, const struct stretch *end,
    enum keep keep, struct list *doomed)
{
	const unsigned domain = stretch->slab->domain;
	struct keg_domain *home = keg->domains[domain];

	lock_acquire(&home->lock, LOCK_KEG);
	for (; stretch < end && stretch->slab->domain == domain; stretch++) {
		struct slab *slab = stretch->slab;

		mark_free(keg, *stretch);
		home->free_items += stretch->count;
		if (likely(list_for(keg, slab) == slab->list))
			continue;
		slab_relist(keg, home, slab);
		if (slab->list == SLABS_EMPTY &&
		    (keep == KEEP_NONE ||
			(keep == KEEP_LAST && home->free_items > slab->free_items)))
			slab_disown_locked(home, slab, doomed);
	}
	lock_release(&home->lock);
	return stretch;
}

/* Looks items up before it locks: their slabs cannot go, and the cache misses overlap. */
void
keg_release(struct keg *keg, void *const *items, size_t count)
{
	enum keep keep =
	    count == 1 && keg->layout.slab_bytes <= SMALL_SLAB_BYTES ? KEEP_LAST : KEEP_NONE;
	struct stretch stretches[STRETCHES_AT_ONCE];
	struct list doomed = { 0 };

	if (keg_keeps_empty_slabs(keg))
		keep = KEEP_ALL;
	for (size_t done = 0; done < count;) {
		struct stretch *end = stretches;

		for (; done < count && end < stretches + STRETCHES_AT_ONCE; done += end++->count)
			*end = locate(keg, items + done, count - done);
		for (const struct stretch *next = stretches; next < end;)
			next = free_stretches(keg, next, end, keep, &doomed);
	}
	slabs_destroy(keg, &doomed);
}

void
keg_set_reserve(struct keg *keg, size_t items)
{
	poke(&keg->reserve, items);
}

void
keg_prealloc(struct keg *keg, size_t items)
{
	poke(&keg->preallocated, true);
	for (size_t made = 0; made < items; made += keg->layout.slab_items) {
		unsigned domain = tally(&keg->turn, 1) % topology_domains();
		struct keg_domain *home = keg->domains[domain];
		struct slab *slab;

		for (unsigned i = 0; slab_create(keg, domain, M_WAITOK, &slab) == SLAB_NO_MEMORY;
		     i++)
			hook_wait_for_memory(keg->name, keg->layout.slab_bytes, i);
		if (slab == NULL)
			return;
		lock_acquire(&home->lock, LOCK_KEG);
		slab_adopt_locked(home, slab);
		lock_release(&home->lock);
	}
}

static void
drain_domain(struct keg *keg, struct keg_domain *home, enum keg_drain which)
{
	struct list doomed = { 0 };

	if (peek(&home->empty_slabs) == 0)
		return;
	lock_acquire(&home->lock, LOCK_KEG);
	size_t slabs = which == KEG_DRAIN_ALL ? peek(&home->empty_slabs) : home->unused_slabs;

	for (; slabs > 0 && home->free_items >= peek(&keg->reserve) + keg->layout.slab_items;
	     slabs--)
		slab_disown_locked(home, slab_of(list_last(&home->slabs[SLABS_EMPTY])), &doomed);
	if (which == KEG_DRAIN_UNUSED)
		home->unused_slabs = peek(&home->empty_slabs);
	lock_release(&home->lock);
	slabs_destroy(keg, &doomed);
}

void
keg_drain(struct keg *keg, int domain, enum keg_drain which)
{
	if (keeps_slabs_for_ever(keg) || (which == KEG_DRAIN_UNUSED && peek(&keg->preallocated)))
		return;
	if (peek(&keg->preallocated))
		poke(&keg->preallocated, false);
	for (unsigned i = 0; i < topology_domains(); i++)
		if (domain == UMA_ANYDOMAIN || (unsigned)domain == i)
			drain_domain(keg, keg->domains[i], which);
}

size_t
keg_spare_bytes(const struct keg *keg)
{
	size_t slabs = 0;

	if (keeps_slabs_for_ever(keg) || peek(&keg->preallocated))
		return 0;
	size_t reserved =
	    (peek(&keg->reserve) + keg->layout.slab_items - 1) / keg->layout.slab_items;

	for (unsigned i = 0; i < topology_domains(); i++)
		slabs += excess(peek(&keg->domains[i]->empty_slabs), reserved);
	return slabs * keg->layout.slab_bytes;
}

size_t
keg_bytes(const struct keg *keg)
{
	size_t slabs = 0;

	for (unsigned i = 0; i < topology_domains(); i++)
		slabs += peek(&keg->domains[i]->slab_count);
	return slabs * keg->layout.slab_bytes;
}

/* Cuts the slabs that are left loose from their keg, and returns how many items are live. */
static size_t
abandon_slabs(const struct keg *keg, const struct keg_domain *home)
{
	for (unsigned list = 0; list < SLAB_LISTS; list++) {
		for (struct link *link = home->slabs[list].first, *next; link != NULL;
		     link = next) {
			next = link->next;
			slab_of(link)->keg = NULL;
			if (keg_is_hashed(keg))
				meta_free(slab_of(link));
		}
	}
	return peek(&home->slab_count) * keg->layout.slab_items - home->free_items;
}

void
keg_destroy(struct keg *keg)
{
	size_t live = 0, slabs = 0;

	keg_set_reserve(keg, 0);
	for (unsigned i = 0; i < MAX_DOMAINS && keg->domains[i] != NULL; i++) {
		if (!keeps_slabs_for_ever(keg))
			drain_domain(keg, keg->domains[i], KEG_DRAIN_ALL);
		live += abandon_slabs(keg, keg->domains[i]);
		slabs += peek(&keg->domains[i]->slab_count);
		if (i > 0)
			meta_free(keg->domains[i]);
	}
	if (live != 0)
		report("Freed UMA keg (%s) was not empty (%zu items).  Lost %zu pages of memory.",
		    keg->name, live, slabs * keg->layout.slab_bytes >> os_page_shift);
	slab_release_kva(keg);
	slab_hash_destroy(keg);
	meta_free(keg);
}
