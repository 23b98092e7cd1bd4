/*
 * walk.h: walks the calling thread's stack. It takes no lock, and reads only what is readable.
 */
#pragma once

#include "conf/conf.h"

/* Places on the stack are counted in words from the walk's origin. */
#define WALK_MAX_WORDS UINT16_MAX

/* A return address, and all that the walk read to get it. */
struct frame {
	uintptr_t pc;
	uint32_t pc_at;
	uint16_t fp_at, fp; /* The place of the frame pointer that it followed, and its value. */
};

struct walk {
	const uintptr_t *origin;
	size_t sp, fp_at;
	size_t count;
	struct frame frames[DEBUG_MAX_FRAMES];
};

/* `origin` is __builtin_frame_address(0) of a function that has not returned. */
void walk_start(struct walk *walk, const void *origin);
/* Before a walk: a fiber's stack may have been unmapped since the last, and another put there. */
void walk_forget_other_stacks(const void *origin);
/* Goes on until it has `count` frames, or the stack ends. */
void walk_to(struct walk *walk, size_t count);
/* Whether the walk would come to these frames, which start with its own. Far cheaper than going. */
bool walk_leads_to(const struct walk *walk, const struct frame *frames, size_t count);
