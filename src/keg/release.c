/*
 * release.c: putting items back into their slabs, which sorts them.
 */
#include "keg/lists.h"

/* A zone without buckets keeps one small empty slab, or it would make one for each item. */
#define SMALL_SLAB_BYTES (64 * KIB)
/* Scattered items are looked up so many at a time, and then marked. Chosen on order/random. */
#define SINGLES_AT_ONCE 64

enum keep {
	KEEP_NONE,
	KEEP_LAST,
	KEEP_ALL
};

/* One call's progress. */
struct release {
	struct keg *keg;
	struct keg_shard *home; /* Locked, unless it is NULL. */
	enum keep keep;
	struct list doomed;
};

static COLD _Noreturn void
bad_free(const struct keg *keg, const char *fault, const void *item)
{
	panic("%s free of %p to zone %s", fault, item, keg->name);
}

static NOINLINE void
relist(struct release *release, struct slab *slab)
{
	struct keg_shard *home = release->home;

	slab_relist(release->keg, home, slab);
	if (slab->list == SLABS_EMPTY &&
	    (release->keep == KEEP_NONE ||
		(release->keep == KEEP_LAST && peek(&home->free_items) > slab->free_items)))
		slab_disown_locked(home, slab, &release->doomed);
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

/* Where an item lies. */
struct spot {
	struct slab *slab;
	size_t index;
};

static ALWAYS_INLINE struct spot
spot_in(const struct keg *keg, const struct keg_layout *layout, struct slab *slab, const void *item)
{
	if (unlikely(slab == NULL || slab->keg != keg))
		bad_free(keg, "invalid", item);
	size_t index = slab_index(layout, (uintptr_t)item - (uintptr_t)slab->base);

	if (unlikely(index >= layout->slab_items))
		bad_free(keg, "unaligned", item);
	return (struct spot){ slab, index };
}

/* Also locks the item's shard. */
static struct spot
locate(struct release *release, const void *item)
{
	struct keg *keg = release->keg;
	struct spot spot = spot_in(keg, &keg->layout, slab_find(keg, item), item);
	struct keg_shard *home = shard_at(&keg->domains[spot.slab->domain], spot.slab->group);

	if (home != release->home) {
		if (release->home != NULL)
			lock_release(&release->home->shard.lock);
		lock_acquire(&home->shard.lock, LOCK_KEG);
		release->home = home;
	}
	return spot;
}

static ALWAYS_INLINE void
count_free(struct release *release, const struct keg *keg, struct slab *slab, size_t count)
{
	if (unlikely((slab->free_items += (uint32_t)count) >= keg->list_ends[slab->list]))
		relist(release, slab);
}

/* Frees the first item, and those after it that share its shard and its leaf of the page map. */
static NOINLINE size_t
free_scattered(struct release *release, void *const *items, size_t most)
{
	const struct keg *keg = release->keg;
	const struct keg_layout layout = keg->layout;
	struct spot spots[SINGLES_AT_ONCE];
	size_t count = 1;

	spots[0] = locate(release, *items);
	const struct leaf_view leaf = pagemap_view((uintptr_t)*items);
	const uint16_t place = spots[0].slab->place;

	most = keg_is_hashed(keg) ? 1 : min_size(most, SINGLES_AT_ONCE);
	for (uintptr_t entry; count < most && leaf_get(leaf, (uintptr_t)items[count], &entry);
	     count++) {
		spots[count] = spot_in(keg, &layout, slab_of_entry(entry), items[count]);
		if (unlikely(spots[count].slab->place != place))
			break;
	}
	shard_add_free_items(release->home, count);
	for (const struct spot *spot = spots; spot < spots + count; spot++) {
		const struct spot at = *spot;

		mark_bits(keg, at.slab, at.index / 64, UINT64_C(1) << at.index % 64);
		count_free(release, keg, at.slab, 1);
	}
	return count;
}

/* How many of `items` follow one another at a distance of `step`. */
static size_t
run_length(void *const *items, size_t most, uintptr_t step)
{
	const uintptr_t first = (uintptr_t)items[0];
	address_pair wanted = { first, first + step };
	size_t count = 0;

	for (; count + 8 <= most; count += 8) {
		address_pair wrong = { 0 };

#pragma GCC unroll 4
		for (size_t i = 0; i < 8; i += 2, wanted += 2 * step)
			wrong |= *(const address_pair *)&items[count + i] ^ wanted;
		if ((wrong[0] | wrong[1]) != 0)
			break;
	}
	while (count < most && (uintptr_t)items[count] == first + count * step)
		count++;
	return count;
}

/* Frees the first items, which are neighbours, as far as their slab goes. Returns how many. */
static size_t
free_run(struct release *release, void *const *items, size_t count, uintptr_t step)
{
	const struct keg *keg = release->keg;
	const struct spot spot = locate(release, *items);
	const size_t index = spot.index;
	const bool rising = step == keg->layout.stride;
	struct slab *slab = spot.slab;

	count = run_length(
	    items, min_size(count, rising ? keg->layout.slab_items - index : index + 1), step);
	size_t first = rising ? index : index + 1 - count, last = first + count - 1;
	size_t word = first / 64;
	uint64_t bits = UINT64_MAX << first % 64;

	for (; word < last / 64; word++, bits = UINT64_MAX)
		mark_bits(keg, slab, word, bits);
	mark_bits(keg, slab, word, bits & UINT64_MAX >> (63 - last % 64));
	shard_add_free_items(release->home, count);
	count_free(release, keg, slab, count);
	return count;
}

void
keg_release(struct keg *keg, void *const *items, size_t count)
{
	struct release release = { .keg = keg };

	if (keg_keeps_empty_slabs(keg))
		release.keep = KEEP_ALL;
	else if (count == 1 && keg->layout.slab_bytes <= SMALL_SLAB_BYTES)
		release.keep = KEEP_LAST;
	for (size_t done; count > 0; items += done, count -= done) {
		uintptr_t step = count > 1 ? (uintptr_t)items[1] - (uintptr_t)items[0] : 0;

		done = step == keg->layout.stride || step == -keg->layout.stride
		    ? free_run(&release, items, count, step)
		    : free_scattered(&release, items, count);
	}
	if (release.home != NULL)
		lock_release(&release.home->shard.lock);
	slabs_destroy(keg, &release.doomed);
}
