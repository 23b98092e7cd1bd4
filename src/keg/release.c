/*
 * release.c: putting items back into their slabs, which sorts them.
 */
#include "keg/lists.h"

#define STRETCHES_AT_ONCE 128
/* A zone without buckets keeps one small empty slab, or it would make one for each item. */
#define SMALL_SLAB_BYTES (64 * KIB)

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

/* Fills up to STRETCHES_AT_ONCE, and returns how many. `*done` counts the items. */
static inline __attribute__((always_inline)) size_t
locate(struct keg *keg, bool hashed, void *const *items, size_t count, size_t *done,
    struct stretch *stretches)
{
	/* A copy, which the compiler can keep in registers across the stores. */
	const struct keg_layout layout = keg->layout;
	const size_t stride = layout.stride, slab_items = layout.slab_items;
	void *const *item = items + *done, *const *end = items + count;
	size_t filled = 0;

	for (; item < end && filled < STRETCHES_AT_ONCE; item += stretches[filled++].count) {
		struct slab *slab = hashed ? slab_hash_find(keg, *item) : slab_in_pool(*item);

		if (unlikely(slab == NULL || slab->keg != keg))
			bad_free(keg, "invalid", *item);
		size_t index = slab_index(&layout, (uintptr_t)*item - (uintptr_t)slab->base);
		uintptr_t step = item + 1 < end ? (uintptr_t)item[1] - (uintptr_t)item[0] : 0;
		size_t length = 1;

		if (unlikely(index >= slab_items))
			bad_free(keg, "unaligned", *item);
		if (unlikely(step == stride)) {
			length = run_length(
			    item, min_size((size_t)(end - item), slab_items - index), step);
		} else if (unlikely(step == -stride)) {
			length = run_length(item, min_size((size_t)(end - item), index + 1), step);
			index -= length - 1;
		}
		__builtin_prefetch(&slab->free_map[index / 64], 1);
		stretches[filled] = (struct stretch){ slab, (uint32_t)index, (uint32_t)length };
	}
	*done = (size_t)(item - items);
	return filled;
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

	stretch.slab->free_items += stretch.count;
	if (likely(stretch.count == 1)) {
		mark_bits(keg, stretch.slab, word, UINT64_C(1) << stretch.first % 64);
		return;
	}
	for (; word < last / 64; word++, bits = UINT64_MAX)
		mark_bits(keg, stretch.slab, word, bits);
	mark_bits(keg, stretch.slab, word, bits & UINT64_MAX >> (63 - last % 64));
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
		const struct stretch *end = stretches +
		    (unlikely(keg_is_hashed(keg))
			    ? locate(keg, true, items, count, &done, stretches)
			    : locate(keg, false, items, count, &done, stretches));

		for (const struct stretch *next = stretches; next < end;)
			next = free_stretches(keg, next, end, keep, &doomed);
	}
	slabs_destroy(keg, &doomed);
}
