/*
 * callback.h: the brackets around the program's code, where it runs in the middle of a slow path.
 *
 * Inline calls are closed meanwhile, so that the zones which the code uses become known. The code
 * may also switch fibers and return on another thread. So what the caller has put into its thread's
 * state travels in the bracket, and nothing thread-local may be kept across one.
 */
#pragma once

#include "base/thread.h"
#include "keg/family.h"

struct callback_frame {
	char *caches;
	uint32_t thread;
	unsigned pauses, outer_family;
};

/* `family` is the one whose callbacks these are, or NO_FAMILY. */
struct callback_frame callback_begin(unsigned family);
/* `given_back` counts the items whose resources the code was asked to free. */
void callback_end(const struct callback_frame *frame, size_t given_back);

bool callback_is_running(void);
/* Of the innermost, or NO_FAMILY. */
unsigned callback_family(void);
/* How many have ended on this thread. */
unsigned callback_count(void);

/* Since thread_pause(), which may have come before the callbacks that are running. */
bool thread_is_paused(void);
