/*
 * release.c: putting items back into their slabs, which sorts them.
 */
#include "keg/lists.h"

enum keep {
	KEEP_NONE,
	KEEP_LAST,
	KEEP_ALL
};

/* One call's progress. */
struct release {
	struct keg *keg;
	enum keep keep;
	struct list doomed;
};

/* Where an item lies. */
struct spot {
	struct slab *slab;
	size_t index;
};

[[noreturn]] static COLD void
bad_free(const struct keg *keg, const char *fault, const void *item)
{
	panic("%s free of %p to zone %s", fault, item, keg->name);
}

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

static inline void
mark_bits(const struct keg *keg, struct slab *slab, size_t word, uint64_t bits)
{
	uint64_t twice = slab->free_map[word] & bits;

	if (unlikely(twice != 0))
		bad_free(keg, "duplicate",
		    slab->base + (word * 64 + lowest_bit(twice)) * keg->layout.stride);
	slab->free_map[word] |= bits;
}

static NOINLINE void
relist(struct release *release, struct keg_shard *home, struct slab *slab)
{
	slab_relist(release->keg, home, slab);
	if (slab->list == SLABS_EMPTY &&
	    (release->keep == KEEP_NONE ||
		(release->keep == KEEP_LAST && peek(&home->free_items) > slab->free_items)))
		slab_disown_locked(home, slab, &release->doomed);
}

/* Frees the spots that share the first one's shard. Keeps the others, and returns how many. */
static NOINLINE size_t
free_in_one_shard(struct release *release, struct spot *spots, size_t count)
{
	const struct keg *keg = release->keg;
	const uint16_t place = spots->slab->place;
	struct keg_shard *home = slab_lock_home(keg, spots->slab);
	size_t left = 0, uncounted = 0;

	for (const struct spot *next = spots; next < spots + count; next++) {
		const struct spot spot = *next;

		if (unlikely(spot.slab->place != place)) {
			spots[left++] = spot;
			continue;
		}
		mark_bits(keg, spot.slab, spot.index / 64, UINT64_C(1) << spot.index % 64);
		uncounted++;
		if (unlikely(++spot.slab->free_items >= keg->list_ends[spot.slab->list])) {
			bump(&home->free_items, uncounted);
			uncounted = 0;
			relist(release, home, spot.slab);
		}
	}
	bump(&home->free_items, uncounted);
	lock_release(&home->shard.lock);
	return left;
}

/* Returns how many it freed. Their slabs cannot go meanwhile, since each has an item out. */
static NOINLINE size_t
free_scattered(struct release *release, void *const *items, size_t count)
{
	struct keg *keg = release->keg;
	const struct keg_layout layout = keg->layout;
	const struct leaf_view leaf =
	    keg_is_hashed(keg) ? (struct leaf_view){} : pagemap_view((uintptr_t)*items);
	struct spot spots[SCATTERED_AT_ONCE];

	count = min_size(count, SCATTERED_AT_ONCE);
	for (struct spot *spot = spots; spot < spots + count; spot++, items++) {
		uintptr_t entry;
		struct slab *slab = likely(leaf_get(leaf, (uintptr_t)*items, &entry))
		    ? slab_of_entry(entry)
		    : slab_find(keg, *items);

		*spot = spot_in(keg, &layout, slab, *items);
	}
	for (size_t left = count; left > 0;)
		left = free_in_one_shard(release, spots, left);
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
		address_pair wrong = {};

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
	struct keg *keg = release->keg;
	const struct spot spot = spot_in(keg, &keg->layout, slab_find(keg, *items), *items);
	const bool rising = step == keg->layout.stride;

	count = run_length(items,
	    min_size(count, rising ? keg->layout.slab_items - spot.index : spot.index + 1), step);
	size_t first = rising ? spot.index : spot.index + 1 - count, last = first + count - 1;
	size_t word = first / 64;
	uint64_t bits = UINT64_MAX << first % 64;
	struct keg_shard *home = slab_lock_home(keg, spot.slab);

	for (; word < last / 64; word++, bits = UINT64_MAX)
		mark_bits(keg, spot.slab, word, bits);
	mark_bits(keg, spot.slab, word, bits & UINT64_MAX >> (63 - last % 64));
	spot.slab->free_items += (uint32_t)count;
	bump(&home->free_items, count);
	relist(release, home, spot.slab);
	lock_release(&home->shard.lock);
	return count;
}

/* The step from each of the first items to the next, if they seem to be neighbours; or else 0. */
static uintptr_t
run_step(const struct keg *keg, void *const *items, size_t count)
{
	if (count < LEAST_NEIGHBOURS)
		return 0;
	uintptr_t step = (uintptr_t)items[1] - (uintptr_t)items[0];

	if (step != keg->layout.stride && step != -keg->layout.stride)
		return 0;
	return (uintptr_t)items[LEAST_NEIGHBOURS - 1] - (uintptr_t)items[0] ==
		(LEAST_NEIGHBOURS - 1) * step
	    ? step
	    : 0;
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
		uintptr_t step = run_step(keg, items, count);

		done = step != 0 ? free_run(&release, items, count, step)
				 : free_scattered(&release, items, count);
	}
	slabs_destroy(keg, &release.doomed);
}
