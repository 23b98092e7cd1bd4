/*
 * density.h: whether the program fills the blocks it is given, which decides on huge pages.
 */
#ifndef UMA_POOL_DENSITY_H
#define UMA_POOL_DENSITY_H

#include "os/lock.h"

struct range {
	uintptr_t start, end;
};

extern HIDDEN struct lock density_lock;

/*
 * Called for fresh pages of unknown use. Returns whether they may be huge, and sets `*sample` to
 * the part, often empty, that must keep small pages so that it can be measured.
 */
bool density_expects_use(struct range fresh, struct range *sample);
/* Whether that call would now let all of `bytes` be huge. */
bool density_would_trust(size_t bytes);
/* Called before pages are freed, after which a sample in them would mean nothing. */
void density_note_free(struct range freed);
/* Measures the middle of a range. */
bool density_is_filled(struct range range);

#endif
