/*
 * advice.c: each region remembers the kinds of advice that any part of it was given.
 */
#include "pool/pool.h"

#include <sys/mman.h>

#include "conf/conf.h"
#include "os/advice.h"
#include "pool/huge.h"

static _Atomic bool any_was_given;

void
advice_note(uintptr_t start, size_t bytes, int advice)
{
	const uint16_t bit = os_advice_bit(advice);
	const struct range pages = { start, round_up(start + bytes, os_page_size()) };

	/* The program expects the memory to go, and knows nothing of the pool's huge pages. */
	if (advice == MADV_DONTNEED && start % os_page_size() == 0 && range_bytes(pages) != 0 &&
	    pagemap_owner(pages.start) != 0 && pagemap_owner(pages.end - 1) != 0)
		huge_split_ends(pages);
	for (uintptr_t at = round_down(start, REGION_BYTES);
	    bit != 0 && at < start + bytes && pagemap_owner(at) != 0; at += REGION_BYTES) {
		atomic_fetch_or(&pagemap_region(at)->advice, bit);
		poke(&any_was_given, true);
	}
}

void
advice_undo(struct range pages)
{
	ASSERT(lock_is_held(LOCK_ARENA));
	unsigned bits = 0;

	if (likely(!peek(&any_was_given)))
		return;
	for (uintptr_t at = round_down(pages.start, REGION_BYTES); at < pages.end;
	    at += REGION_BYTES) {
		struct region *region = pagemap_region(at);

		bits |= peek(&region->advice);
		if (peek(&region->advice) & ADVICE_HUGE_BIT)
			poke(&region->huge, true);
		if (at >= pages.start && at + REGION_BYTES <= pages.end)
			poke(&region->advice, 0);
	}
	/* A program that holds its free pages wants them to stay locked. */
	os_undo_advice(pages, conf.hold_free != 0 ? bits & ~ADVICE_LOCK_BIT : bits);
}
