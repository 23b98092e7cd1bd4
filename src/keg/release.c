/*
 * release.c: putting items back into their slabs, which sorts them.
 */
#include "keg/lists.h"

/* A zone without buckets keeps one small empty slab, or it would make one for each item. */
#define SMALL_SLAB_BYTES (64 * KIB)
/* Items between looks for a run. Looking after each costs scattered frees a fifth of their time. */
#define SINGLES_AT_ONCE 16

enum keep {
	KEEP_NONE,
	KEEP_LAST,
	KEEP_ALL
};

/* One call's progress. */
struct release {
	struct keg *keg;
	struct keg_shard *home; /* Locked, unless it is NULL. */
	uint16_t place;         /* That of its slabs. */
	enum keep keep;
	struct list doomed;
};

static COLD _Noreturn void
bad_free(const struct keg *keg, const char *fault, const void *item)
{
	panic("%s free of %p to zone %s", fault, item, keg->name);
}

static NOINLINE void
move_to_shard(struct release *release, const struct slab *slab)
{
	if (release->home != NULL)
		lock_release(&release->home->shard.lock);
	release->home = shard_at(&release->keg->domains[slab->domain], slab->group);
	release->place = slab->place;
	lock_acquire(&release->home->shard.lock, LOCK_KEG);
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

/* The item's slab, with its shard locked, and its number there. */
static ALWAYS_INLINE struct slab *
locate(struct release *release, const struct keg *keg, bool hashed, const void *item, size_t *index)
{
	struct slab *slab = hashed ? slab_hash_find(release->keg, item) : slab_in_pool(item);

	if (unlikely(slab == NULL || slab->keg != keg))
		bad_free(keg, "invalid", item);
	*index = slab_index(&keg->layout, (uintptr_t)item - (uintptr_t)slab->base);
	if (unlikely(*index >= keg->layout.slab_items))
		bad_free(keg, "unaligned", item);
	if (unlikely(slab->place != release->place))
		move_to_shard(release, slab);
	return slab;
}

static ALWAYS_INLINE void
count_free(struct release *release, const struct keg *keg, struct slab *slab, size_t count)
{
	shard_add_free_items(release->home, count);
	if (unlikely((slab->free_items += (uint32_t)count) >= keg->list_ends[slab->list]))
		relist(release, slab);
}

static ALWAYS_INLINE void
free_singles(struct release *release, bool hashed, void *const *items, size_t count)
{
	const struct keg *keg = release->keg;

	for (size_t i = 0, index; i < count; i++) {
		struct slab *slab = locate(release, keg, hashed, items[i], &index);

		mark_bits(keg, slab, index / 64, UINT64_C(1) << index % 64);
		count_free(release, keg, slab, 1);
	}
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
	bool rising = step == keg->layout.stride;
	size_t index;
	struct slab *slab = locate(release, keg, keg_is_hashed(keg), *items, &index);

	count = run_length(
	    items, min_size(count, rising ? keg->layout.slab_items - index : index + 1), step);
	size_t first = rising ? index : index + 1 - count, last = first + count - 1;
	size_t word = first / 64;
	uint64_t bits = UINT64_MAX << first % 64;

	for (; word < last / 64; word++, bits = UINT64_MAX)
		mark_bits(keg, slab, word, bits);
	mark_bits(keg, slab, word, bits & UINT64_MAX >> (63 - last % 64));
	count_free(release, keg, slab, count);
	return count;
}

void
keg_release(struct keg *keg, void *const *items, size_t count)
{
	struct release release = { .keg = keg, .place = UINT16_MAX };

	if (keg_keeps_empty_slabs(keg))
		release.keep = KEEP_ALL;
	else if (count == 1 && keg->layout.slab_bytes <= SMALL_SLAB_BYTES)
		release.keep = KEEP_LAST;
	for (size_t done; count > 0; items += done, count -= done) {
		uintptr_t step = count > 1 ? (uintptr_t)items[1] - (uintptr_t)items[0] : 0;

		done = min_size(count, SINGLES_AT_ONCE);
		if (step == keg->layout.stride || step == -keg->layout.stride)
			done = free_run(&release, items, count, step);
		else if (unlikely(keg_is_hashed(keg)))
			free_singles(&release, true, items, done);
		else
			free_singles(&release, false, items, done);
	}
	if (release.home != NULL)
		lock_release(&release.home->shard.lock);
	slabs_destroy(keg, &release.doomed);
}
