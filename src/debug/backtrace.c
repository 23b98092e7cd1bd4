/*
 * backtrace.c: the store of backtraces. It only grows, and an entry never changes once published.
 */
#include "debug/backtrace.h"

#include <string.h>

#include "debug/symbol.h"
#include "debug/walk.h"
#include "os/os.h"
#include "os/report.h"

#define STORE_BYTES (256 * MIB)
#define CHAINS_LOG2 17
#define GUESSES_LOG2 13
#define GUESS_WAYS 4
/* With the depth of the stack, this many frames nearly always tell which backtrace it is. */
#define TELLING_FRAMES 4u
#define MIXER UINT64_C(0x9e3779b97f4a7c15)

struct entry {
	uint64_t hash;
	uint32_t next, count;
	struct frame frames[];
};

/* An entry's number is its offset, in units of this. */
#define UNIT sizeof(struct entry)

static struct store {
	_Atomic size_t used_bytes;
	_Atomic uint32_t chains[1 << CHAINS_LOG2];
	alignas(CACHE_LINE) _Atomic uint32_t guesses[1 << GUESSES_LOG2][GUESS_WAYS];
} * store;
static size_t depth;

static struct entry *
entry_of(uint32_t number)
{
	return (struct entry *)(void *)((char *)store + number * UNIT);
}

void
backtrace_start(size_t frames)
{
	depth = frames;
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
	_Atomic uint32_t *chain = &store->chains[hash >> (64 - CHAINS_LOG2)];
	uint32_t first = atomic_load(chain);

	for (uint32_t number = first; number != BACKTRACE_NONE; number = entry_of(number)->next) {
		const struct entry *known = entry_of(number);

		if (known->hash == hash && known->count == walk->count &&
		    memcmp(known->frames, walk->frames, bytes) == 0)
			return number;
	}
	size_t offset = tally(&store->used_bytes, UNIT + bytes);

	if (offset + UNIT + bytes > STORE_BYTES)
		return BACKTRACE_NONE;
	uint32_t number = (uint32_t)(offset / UNIT);
	struct entry *entry = entry_of(number);

	entry->hash = hash;
	entry->count = (uint32_t)walk->count;
	memcpy(entry->frames, walk->frames, bytes);
	do
		entry->next = first;
	while (!atomic_compare_exchange_weak(chain, &first, number));
	return number;
}

uint32_t
backtrace_take(const void *origin)
{
	struct walk walk;

	if (store == NULL)
		return BACKTRACE_NONE;
	walk_start(&walk, origin);
	walk_to(&walk, min_size(depth, TELLING_FRAMES));
	_Atomic uint32_t *guesses =
	    store->guesses[hash_frames(&walk, (uintptr_t)origin) >> (64 - GUESSES_LOG2)];
	uint32_t numbers[GUESS_WAYS];

	for (unsigned way = 0; way < GUESS_WAYS; way++) {
		/* Pairs with the releases below. */
		uint32_t number = atomic_load_explicit(&guesses[way], memory_order_acquire);

		if (number != BACKTRACE_NONE &&
		    walk_leads_to(&walk, entry_of(number)->frames, entry_of(number)->count))
			return number;
		numbers[way] = number;
	}
	walk_to(&walk, depth);
	uint32_t number = intern(&walk);

	for (unsigned way = 0; way < GUESS_WAYS; way++)
		atomic_store_explicit(
		    &guesses[way], way == 0 ? number : numbers[way - 1], memory_order_release);
	return number;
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
