/*
 * density.c: bets on warm pages, from one purse for the whole heap.
 *
 * A kind may bet while its last sample was filled. Its next sample settles the stake: the touched
 * share comes back, and the rest is lost. Touched bytes earn a little interest. So whatever the
 * program does, the losses stay near the first credit plus that share of what it really uses.
 */
#include "pool/density.h"

#include "os/os.h"
#include "policy/policy.h"
#include "pool/ledger.h"

/* Guarded by density_lock; the atomic fields may be read without it. */
struct habit {
	_Atomic uintptr_t sample_start, sample_end; /* 0 without a sample. */
	const void *sampler;                        /* Stands for the thread that has it. */
	uint64_t sampled_ms;
	size_t bytes, ripe_bytes, stake_bytes; /* Handed out since the last sample was measured. */
	unsigned skips, skips_left;
	_Atomic bool dense;
};

struct lock density_lock;
static struct habit habits[KINDS];
static size_t credit_bytes = FIRST_CREDIT_BYTES;

static void
settle_locked(struct habit *habit)
{
	unsigned touched = os_touched_share(
	    (struct range){ peek(&habit->sample_start), peek(&habit->sample_end) });
	size_t won =
	    (habit->stake_bytes + habit->bytes / INTEREST_SHARE) / OS_TOUCHED_ALL * touched;

	credit_bytes = min_size(credit_bytes + won,
	    FIRST_CREDIT_BYTES + peek(&ledger.resident_bytes) / MOST_CREDIT_HEAP_SHARE);
	poke(&habit->dense, touched >= DENSE_PROBES);
	habit->skips =
	    peek(&habit->dense) ? 0 : (unsigned)min_size(2 * habit->skips + 1, MOST_SKIPS);
	habit->skips_left = habit->skips / 2;
	habit->bytes = habit->stake_bytes = 0;
	poke(&habit->sample_end, 0);
}

static bool
has_sample(const struct habit *habit)
{
	return peek(&habit->sample_end) != 0;
}

bool
density_is_dense(enum kind kind)
{
	return peek(&habits[kind].dense);
}

static bool
is_ripe(const struct habit *habit)
{
	return has_sample(habit) && habit->bytes >= habit->ripe_bytes &&
	    (habit->sampler == &this_thread || clock_ms() >= habit->sampled_ms + RIPE_MS);
}

enum bet
density_bet(enum kind kind, size_t bytes)
{
	struct habit *habit = &habits[kind];

	LOCK_SCOPE(&density_lock, LOCK_DENSITY);
	if (is_ripe(habit))
		settle_locked(habit);
	habit->bytes += bytes;
	if (!peek(&habit->dense))
		return BET_REFUSED;
	/* The last two rounds of a loop held these pages too, so they need no stake. */
	if (ledger_is_third_use(bytes))
		return BET_PLACED;
	for (struct habit *other = habits; bytes > credit_bytes && other < habits + KINDS; other++)
		if (other != habit && other->stake_bytes != 0 && is_ripe(other))
			settle_locked(other);
	const enum bet bet = policy_bet(bytes, credit_bytes, habit->stake_bytes, has_sample(habit));

	if (bet != BET_REFUSED) {
		credit_bytes -= bytes;
		habit->stake_bytes += bytes;
	}
	return bet;
}

void
density_note_cold(enum kind kind, struct range pages, size_t bytes)
{
	struct habit *habit = &habits[kind];

	if (has_sample(habit))
		return;
	LOCK_SCOPE(&density_lock, LOCK_DENSITY);
	if (habit->skips_left != 0) {
		habit->skips_left--;
	} else if (!has_sample(habit)) {
		poke(&habit->sample_start, pages.start);
		poke(&habit->sample_end, pages.end);
		habit->sampler = &this_thread;
		habit->sampled_ms = clock_ms();
		habit->ripe_bytes = habit->bytes + excess(RIPE_BYTES, bytes);
	}
}

static bool
has_sample_in(const struct habit *habit, struct range pages)
{
	return peek(&habit->sample_end) > pages.start && peek(&habit->sample_start) < pages.end;
}

void
density_note_free(enum kind kind, struct range pages)
{
	struct habit *habit = &habits[kind];

	if (!has_sample_in(habit, pages))
		return;
	LOCK_SCOPE(&density_lock, LOCK_DENSITY);
	if (has_sample_in(habit, pages))
		settle_locked(habit);
}
