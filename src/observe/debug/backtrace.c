/*
 * backtrace.c: the store of backtraces. It only grows, and published frames never change.
 *
 * A walk is slow, and checking a guess is quick. So it first tries what followed the previous
 * backtrace the last time, then those that start alike, and only then walks all the way.
 */
#include "observe/debug/backtrace.h"

#include <string.h>

#include "base/report.h"
#include "observe/debug/symbol.h"
#include "observe/unwind/walk.h"
#include "os/os.h"

#define STORE_BYTES (256 * MIB)
#define CHAINS_LOG2 17
#define GUESSES_LOG2 13
#define GUESS_WAYS 4
/* A sample has few backtraces, and would fault in a page of the tables for each. */
#define SAMPLE_UNUSED_BITS 3u
/* With the depth of the stack, this many frames nearly always tell which backtrace it is. */
#define TELLING_FRAMES 4u
#define MIXER UINT64_C(0x9e3779b97f4a7c15)

struct entry {
	uint32_t hash;
	uint32_t next, count;
	_Atomic uint32_t successor; /* A guess: what a thread took after it, the last time. */
	struct frame frames[];
};

/* An entry's number is its offset, in units of this. */
#define UNIT sizeof(struct entry)

static struct store {
	_Atomic size_t used_bytes;
	_Atomic uint32_t chains[1 << CHAINS_LOG2];
	alignas(CACHE_LINE) _Atomic uint32_t guesses[1 << GUESSES_LOG2][GUESS_WAYS];
} *store;
static size_t depth;
static unsigned unused_bits; /* Of both tables' indices. */

static struct entry *
entry_of(uint32_t number)
{
	return (struct entry *)(void *)((char *)store + number * UNIT);
}

void
backtrace_start(size_t frames)
{
	depth = frames;
	unused_bits = conf.debug_sample > 1 ? SAMPLE_UNUSED_BITS : 0;
	store = frames != 0 ? os_map_sparse(STORE_BYTES, os_page_size()) : NULL;
	if (store != NULL)
		poke(&store->used_bytes, sizeof(*store));
	else if (frames != 0)
		report("uma: no address space for backtraces, so reports will have none");
}

static inline uint64_t
hash_frames(const struct walk *walk, uint64_t hash)
{
	for (size_t i = 0; i < walk->count; i++)
		hash = (hash << 7 | hash >> 57) + walk->frames[i].pc + walk->frames[i].pc_at;
	return hash * MIXER;
}

/* Two threads may store the same backtrace at once, which costs only its bytes. */
static uint32_t
intern(const struct walk *walk)
{
	const uint64_t hash = hash_frames(walk, 0);
	const size_t bytes = walk->count * sizeof(struct frame);
	_Atomic uint32_t *chain = &store->chains[hash >> (64 - CHAINS_LOG2 + unused_bits)];
	uint32_t first = atomic_load(chain);

	for (uint32_t number = first; number != BACKTRACE_NONE; number = entry_of(number)->next) {
		const struct entry *known = entry_of(number);

		if (known->hash == (uint32_t)hash && known->count == walk->count &&
		    memcmp(known->frames, walk->frames, bytes) == 0)
			return number;
	}
	size_t offset = tally(&store->used_bytes, UNIT + bytes);

	if (offset + UNIT + bytes > STORE_BYTES)
		return BACKTRACE_NONE;
	uint32_t number = (uint32_t)(offset / UNIT);
	struct entry *entry = entry_of(number);

	entry->hash = (uint32_t)hash;
	entry->count = (uint32_t)walk->count;
	memcpy(entry->frames, walk->frames, bytes);
	do
		entry->next = first;
	while (!atomic_compare_exchange_weak(chain, &first, number));
	return number;
}

/* Pairs with the release in set_guess(). */
static inline uint32_t
try_guess(const struct walk *walk, _Atomic uint32_t *guess)
{
	uint32_t number = atomic_load_explicit(guess, memory_order_acquire);
	const struct entry *entry = entry_of(number);

	return number != BACKTRACE_NONE && walk_leads_to(walk, entry->frames, entry->count)
	    ? number
	    : BACKTRACE_NONE;
}

static inline void
set_guess(_Atomic uint32_t *guess, uint32_t number)
{
	atomic_store_explicit(guess, number, memory_order_release);
}

static NOINLINE uint32_t
identify(struct walk *walk)
{
	walk_to(walk, min_size(depth, TELLING_FRAMES));
	_Atomic uint32_t *guesses = store->guesses[hash_frames(walk, (uintptr_t)walk->origin) >>
	    (64 - GUESSES_LOG2 + unused_bits)];
	uint32_t number;

	for (unsigned way = 0; way < GUESS_WAYS; way++)
		if ((number = try_guess(walk, &guesses[way])) != BACKTRACE_NONE)
			return number;
	walk_to(walk, depth);
	number = intern(walk);
	for (unsigned way = GUESS_WAYS - 1; way > 0; way--)
		set_guess(&guesses[way], atomic_load(&guesses[way - 1]));
	set_guess(&guesses[0], number);
	return number;
}

uint32_t
backtrace_take(const void *origin)
{
	static THREAD_LOCAL uint32_t latest;
	struct walk walk;

	if (store == NULL)
		return BACKTRACE_NONE;
	walk_start(&walk, origin);
	if (latest == BACKTRACE_NONE)
		return latest = identify(&walk);
	_Atomic uint32_t *successor = &entry_of(latest)->successor;

	latest = try_guess(&walk, successor);
	if (latest == BACKTRACE_NONE)
		set_guess(successor, latest = identify(&walk));
	return latest;
}

static void
print_frames(const char *title, const struct frame *frames, size_t count)
{
	report("  %s:", title);
	for (size_t i = 0; i < count; i++)
		symbol_print_frame(i, frames[i].pc);
}

void
backtrace_print(const char *title, uint32_t backtrace)
{
	if (backtrace != BACKTRACE_NONE)
		print_frames(title, entry_of(backtrace)->frames, entry_of(backtrace)->count);
}

NOINLINE void
backtrace_print_current(void)
{
	/* The allocator's own frames come first, and should not crowd out the program's. */
	const size_t own_frames = 8;
	struct walk walk;

	if (depth == 0)
		return;
	walk_start(&walk, BACKTRACE_ORIGIN);
	walk_to(&walk, min_size(depth + own_frames, DEBUG_MAX_FRAMES));
	print_frames("found at", walk.frames, walk.count);
}
