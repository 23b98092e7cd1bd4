/*
 * density.c: whether the program fills the blocks it is given.
 *
 * A block of many pages may be touched all over or hardly at all, and a huge page hides which. So
 * one block at a time keeps small pages in its middle, and mincore() later shows how many were
 * touched. A filled sample earns trust: that many bytes may be huge before the next sample. Trust
 * doubles while samples stay full and never passes twice the heap's peak, which bounds the cost of
 * a wrong guess.
 */
#include "pool/density.h"

#include "pool/affinity.h"
#include "pool/ledger.h"
#include "pool/pagemap.h"

/* Growth to wait for before measuring, so that a slab's items have been handed out. */
#define RIPE_BYTES MIB
/* Looks by other threads that may find it unfilled, since its own may not have run yet. */
#define EXCUSED_LOOKS 16
#define LEAST_TRUST_BYTES (8 * MIB)

struct lock density_lock;

/* Guarded by density_lock. */
static _Atomic uintptr_t sample_start; /* 0 without a sample. */
static struct range sampled_block;
static const void *sampler; /* Stands for the thread that was given it. */
static unsigned excused_looks;
static size_t bytes_since_sample, trust_bytes, spent_bytes;

/* A whole region if the range has one near its middle, and otherwise as much as can be measured. */
static struct range
middle_of(struct range range)
{
	uintptr_t start = range.start;

	if (range.end - start >= 2 * REGION_BYTES)
		start = round_down(start + (range.end - start) / 2, REGION_BYTES);
	return (struct range){ start, min_size(start + OS_SAMPLE_BYTES, range.end) };
}

bool
density_is_filled(struct range range)
{
	struct range middle = middle_of(range);
	size_t bytes = middle.end - middle.start;

	return os_resident_bytes((void *)middle.start, bytes) >= bytes - bytes / 4;
}

static void
conclude_locked(bool filled)
{
	size_t earned = 2 * max_size(trust_bytes, sampled_block.end - sampled_block.start);

	trust_bytes = 0;
	if (filled)
		trust_bytes =
		    max_size(min_size(earned, 2 * peek(&ledger.peak_bytes)), LEAST_TRUST_BYTES);
	spent_bytes = 0;
	poke(&sample_start, 0);
}

static void
measure_if_ripe_locked(void)
{
	if (peek(&sample_start) == 0 || bytes_since_sample < RIPE_BYTES)
		return;
	bool filled = density_is_filled(sampled_block);

	if (filled || sampler == &affinity || ++excused_looks > EXCUSED_LOOKS)
		conclude_locked(filled);
	else
		bytes_since_sample = 0;
}

static bool
needs_sample_locked(size_t bytes)
{
	return peek(&sample_start) == 0 && spent_bytes + bytes > trust_bytes;
}

bool
density_expects_use(struct range fresh, struct range *sample)
{
	size_t bytes = fresh.end - fresh.start;

	*sample = (struct range){ 0 };
	lock_acquire(&density_lock, LOCK_DENSITY);
	measure_if_ripe_locked();
	bool trusted = bytes <= trust_bytes;

	if (needs_sample_locked(bytes)) {
		sampled_block = fresh;
		sampler = &affinity;
		excused_looks = 0;
		bytes_since_sample = 0;
		*sample = middle_of(fresh);
		poke(&sample_start, sample->start);
	}
	bytes_since_sample += bytes;
	spent_bytes += bytes;
	lock_release(&density_lock);
	return trusted;
}

bool
density_would_trust(size_t bytes)
{
	lock_acquire(&density_lock, LOCK_DENSITY);
	measure_if_ripe_locked();
	bool trusted = bytes <= trust_bytes && !needs_sample_locked(bytes);

	lock_release(&density_lock);
	return trusted;
}

void
density_note_free(struct range freed)
{
	if (peek(&sample_start) < freed.start || peek(&sample_start) >= freed.end)
		return;
	lock_acquire(&density_lock, LOCK_DENSITY);
	if (peek(&sample_start) != 0)
		conclude_locked(density_is_filled(sampled_block));
	lock_release(&density_lock);
}
