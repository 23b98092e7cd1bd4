/*
 * piece.c: patterns in what the program must not write. A memory checker, where there is one,
 * takes their place, and catches reads too.
 */
#include "observe/debug/piece.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "observe/debug/backtrace.h"
#include "observe/debug/find.h"
#include "observe/debug/mode.h"
#include "os/os.h"
#include "vcpu/account.h"

#define TRASH 0xdeadc0deu
#define GUARD_MAX_BYTES 256u
#define TEXT_SIZE (NAME_SIZE + 64)
#define CHUNK_BYTES 16u

static_assert(SLOT_COUNT <= OWNER_DESTROYED, "a history has room for any slot");

typedef uint64_t chunk __attribute__((vector_size(CHUNK_BYTES), aligned(1), may_alias));

static uint32_t pattern[256];

void
piece_prepare_pattern(void)
{
	for (size_t i = 0; i < COUNT_OF(pattern); i++)
		pattern[i] = TRASH;
}

static void
name_owner(unsigned slot, char text[TEXT_SIZE])
{
	const bool has_slot = slot != SLOT_NONE && slot != OWNER_DESTROYED;
	const struct uma_zone *zone = has_slot ? slot_hold(slot, SLOT_ZONE) : NULL;
	const struct account *type = has_slot ? slot_hold(slot, SLOT_TYPE) : NULL;

	if (zone != NULL)
		(void)snprintf(text, TEXT_SIZE, "zone %s", zone->name);
	else if (type != NULL)
		(void)snprintf(text, TEXT_SIZE, "malloc type %s", type->name);
	else
		(void)snprintf(text, TEXT_SIZE, "%s",
		    slot == SLOT_NONE ? "malloc" : "a destroyed zone or type");
	if (zone != NULL || type != NULL)
		slot_drop(slot);
}

void
piece_print(const struct piece *piece, const char *before, const char *after)
{
	const struct history *history = piece->history;
	char owner[TEXT_SIZE];

	name_owner(history->owner, owner);
	if (piece->capacity != 0)
		report("uma: %s %p (%zu bytes, %s)%s", before, (void *)piece->base,
		    piece_size(piece), owner, after);
	else
		report("uma: %s %p (large, %s)%s", before, (void *)piece->base, owner, after);
	backtrace_print("allocated at", history->allocated_at);
	backtrace_print("freed at", history->freed_at);
}

void
piece_fault(const struct piece *piece, const char *before, const char *after, ...)
{
	char text[TEXT_SIZE];
	va_list arguments;

	va_start(arguments, after);
	(void)vsnprintf(text, sizeof(text), after, arguments);
	va_end(arguments);
	piece_print(piece, before, text);
	backtrace_print_current();
	abort();
}

/* Most ranges take less time than a call to libc. They go by chunks, of which the last overlaps. */
static inline bool
is_short(size_t bytes)
{
	return likely(bytes >= CHUNK_BYTES && bytes <= 8 * CHUNK_BYTES);
}

static inline void
fill(char *base, size_t bytes)
{
	if (is_short(bytes)) {
		for (size_t done = 0; done < bytes - CHUNK_BYTES; done += CHUNK_BYTES)
			*(chunk *)(base + done) = *(const chunk *)pattern;
		memcpy(
		    base + bytes - CHUNK_BYTES, (char *)pattern + bytes - CHUNK_BYTES, CHUNK_BYTES);
		return;
	}
	for (size_t done = 0; done < bytes; done += sizeof(pattern))
		memcpy(base + done, pattern, min_size(bytes - done, sizeof(pattern)));
}

static inline bool
differs(const char *base, const char *expected, size_t bytes)
{
	if (!is_short(bytes))
		return memcmp(base, expected, bytes) != 0;
	const size_t last = bytes - CHUNK_BYTES;
	chunk changes = *(const chunk *)(base + last) ^ *(const chunk *)(expected + last);

	for (size_t done = 0; done < last; done += CHUNK_BYTES)
		changes |= *(const chunk *)(base + done) ^ *(const chunk *)expected;
	return (changes[0] | changes[1]) != 0;
}

static inline size_t
guard_bytes(const struct piece *piece)
{
	return debug.checker == CHECKER_NONE && piece->contents != CONTENTS_UNKNOWN
	    ? min_size(excess(piece->history->slack, piece->is_spaced ? FRONT_BYTES : 0),
		  GUARD_MAX_BYTES)
	    : 0;
}

static inline size_t
front_bytes(const struct piece *piece)
{
	return debug.checker == CHECKER_NONE && piece->has_front ? FRONT_BYTES : 0;
}

static const char *
first_change(const char *from, const char *expected)
{
	while (*from == *expected++)
		from++;
	return from;
}

static bool
find_live(const char *address, struct piece *piece)
{
	return find_around(address, piece) && piece_state(piece) == PIECE_LIVE;
}

static bool
is_changed_up_to_start(const struct piece *piece)
{
	return front_bytes(piece) != 0 && piece->base[-1] != ((char *)pattern)[FRONT_BYTES - 1];
}

[[noreturn]] static COLD void
report_underflow(const struct piece *piece, const char *changed)
{
	piece_fault(piece, "Memory modified before the start of", " - %td = %#x",
	    piece->base - changed, (unsigned char)*changed);
}

/*
 * The next piece is to blame if the change runs up to its start or lies nearer to it, unless it
 * begins at the very byte where this piece's own bug would.
 */
[[noreturn]] static COLD void
report_change(const struct piece *piece, const char *fault, const char *changed)
{
	const bool is_live = piece_state(piece) == PIECE_LIVE;
	const char *start = piece->base + (is_live ? piece_size(piece) : 0);
	const char *end = piece->base + piece->capacity;
	struct piece next;
	const bool has_next = find_live(end, &next) && next.base == end;
	const bool reaches_next = has_next && is_changed_up_to_start(&next);

	if (changed != start &&
	    (reaches_next || (has_next && is_live && end - changed < changed - start)))
		report_underflow(&next, changed);
	if (reaches_next)
		piece_print(&next, "The change below runs up to", ", and may have come from there");
	piece_fault(piece, fault, " + %td = %#x", changed - piece->base, (unsigned char)*changed);
}

static inline void
compare(const struct piece *piece, const char *fault, size_t from, size_t to, const void *expected)
{
	for (; from < to; from += sizeof(pattern))
		if (unlikely(differs(
			piece->base + from, expected, min_size(to - from, sizeof(pattern)))))
			report_change(piece, fault, first_change(piece->base + from, expected));
}

static inline void
check_end(const struct piece *piece)
{
	size_t size = piece_size(piece);

	compare(piece, "Memory modified past the end of", size, size + guard_bytes(piece), pattern);
}

/* The piece before may have overrun its own guard, and gone on into this one's. */
[[noreturn]] static COLD void
report_front(const struct piece *piece)
{
	struct piece before;

	if (find_live(piece->base - 1, &before))
		check_end(&before);
	report_underflow(piece, first_change(piece->base - FRONT_BYTES, (char *)pattern));
}

static inline void
check_guard(const struct piece *piece)
{
	check_end(piece);
	if (front_bytes(piece) != 0 &&
	    unlikely(differs(piece->base - FRONT_BYTES, (char *)pattern, FRONT_BYTES)))
		report_front(piece);
}

/* Only pages that have been touched since the purge are read. */
static NOINLINE void
check_purged(const struct piece *piece)
{
	static const char zeroes[sizeof(pattern)];

	for (size_t from = 0; from < piece->capacity; from += OS_RESIDENT_BYTES) {
		size_t bytes = min_size(piece->capacity - from, OS_RESIDENT_BYTES);

		if (os_may_be_resident(piece->base + from, bytes))
			compare(piece, "Memory modified after free", from, from + bytes, zeroes);
	}
}

void
piece_check(const struct piece *piece)
{
	enum piece_state state = piece_state(piece);

	if (state == PIECE_TRASHED)
		compare(piece, "Memory modified after free", 0, piece_size(piece), pattern);
	else if (state == PIECE_PURGED)
		check_purged(piece);
	else if (state == PIECE_LIVE)
		check_guard(piece);
}

static inline void
set_state(const struct piece *piece, enum piece_state state)
{
	/* So that a child forked meanwhile never finds a state without its pattern. */
	atomic_store_explicit(&piece->history->state, (uint8_t)state, memory_order_release);
}

static inline bool
checker_sees(const struct piece *piece)
{
	return debug.checker != CHECKER_NONE && piece->contents != CONTENTS_UNKNOWN;
}

static inline void
make_live(const struct piece *piece, size_t size, uint32_t backtrace)
{
	piece->history->allocated_at = backtrace;
	piece->history->freed_at = BACKTRACE_NONE;
	piece->history->slack = (uint32_t)(piece->capacity - size);
	fill(piece->base + size, guard_bytes(piece));
	if (front_bytes(piece) != 0)
		fill(piece->base - FRONT_BYTES, FRONT_BYTES);
	set_state(piece, PIECE_LIVE);
}

static void
announce(const struct piece *piece, size_t size)
{
	checker_hide(piece->base + size, piece->capacity - size);
	if (!piece->is_borrowed)
		checker_begin_block(piece->base, size);
	if (piece->contents <= CONTENTS_PAGES)
		checker_show_unset(piece->base, size);
	else
		checker_show(piece->base, size);
}

void
piece_allocate(const struct piece *piece, size_t size, unsigned owner, uint32_t backtrace)
{
	if (unlikely(piece_state(piece) == PIECE_LIVE || piece_state(piece) == PIECE_DYING))
		piece_fault(piece, "Duplicate alloc of", "%s", "");
	piece_check(piece);
	set_state(piece, PIECE_FREE);
	piece->history->owner = (uint16_t)owner;
	if (checker_sees(piece))
		announce(piece, size);
	make_live(piece, size, backtrace);
}

[[noreturn]] static COLD void
report_bad_free(const struct piece *piece, unsigned owner, enum piece_state state)
{
	char name[TEXT_SIZE];

	name_owner(owner, name);
	if (state == PIECE_UNUSED)
		panic(
		    "Invalid free of %p to %s: it was never allocated", (void *)piece->base, name);
	if (state != PIECE_LIVE)
		piece_fault(piece, "Duplicate free of", "%s", "");
	piece_fault(piece, "Free of", " to the wrong owner, %s", name);
}

void
piece_free(const struct piece *piece, unsigned owner, uint32_t backtrace)
{
	uint8_t state = (uint8_t)piece_state(piece);

	if (unlikely(state != PIECE_LIVE || piece->history->owner != owner))
		report_bad_free(piece, owner, state);
	check_guard(piece);
	/* Of two threads that free it at once, one must lose. */
	if (os_never_threaded())
		set_state(piece, PIECE_DYING);
	else if (!atomic_compare_exchange_strong(&piece->history->state, &state, PIECE_DYING))
		report_bad_free(piece, owner, state);
	piece->history->freed_at = backtrace;
}

static void
withdraw(const struct piece *piece)
{
	if (!piece->is_borrowed)
		checker_end_block(piece->base);
	if (piece->contents == CONTENTS_OBJECT)
		checker_show(piece->base, piece_size(piece));
	else
		checker_hide(piece->base, piece->capacity);
}

void
piece_bury(const struct piece *piece)
{
	enum piece_state state = PIECE_FREE;

	if (checker_sees(piece)) {
		withdraw(piece);
	} else if (piece->contents == CONTENTS_PAGES) {
		if (os_advise(piece->base, piece->capacity, OS_PURGE))
			state = PIECE_PURGED;
	} else if (piece->contents == CONTENTS_JUNK) {
		fill(piece->base, piece_size(piece));
		state = PIECE_TRASHED;
	}
	set_state(piece, state);
}

void
piece_resize(const struct piece *piece, size_t size, uint32_t backtrace)
{
	if (checker_sees(piece))
		checker_resize_block(piece->base, piece_size(piece), size, piece->capacity);
	make_live(piece, size, backtrace);
}

void
piece_expose(const struct piece *piece)
{
	piece_check(piece);
	if (piece_state(piece) != PIECE_UNUSED)
		set_state(piece, PIECE_FREE);
}
