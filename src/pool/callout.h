/*
 * callout.h: the brackets around the program's code, where it runs in the middle of a slow path.
 *
 * Inline calls are closed meanwhile, so that the zones which the code uses become known. The code
 * may also switch fibers and return on another thread. So what the caller has put into its thread's
 * state travels in the bracket, and nothing thread-local may be kept across one.
 */
#ifndef UMA_POOL_CALLOUT_H
#define UMA_POOL_CALLOUT_H

#include "pool/family.h"

struct callout {
	char *caches;
	uint32_t thread;
	unsigned pauses, outer_family;
};

/* `family` is the one whose callbacks these are, or NO_FAMILY. */
struct callout callout_begin(unsigned family);
/* `given_back` counts the items whose resources the code was asked to free. */
void callout_end(const struct callout *callout, size_t given_back);

bool callout_is_running(void);
/* Of the innermost, or NO_FAMILY. */
unsigned callout_family(void);
/* How many have ended on this thread. */
unsigned callout_count(void);

/* The count behind thread_pause(). */
void callout_add_pauses(int change);
bool callout_is_paused(void);

#endif
