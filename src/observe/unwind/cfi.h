/*
 * cfi.h: from a frame to its caller's, by the unwind tables that every object carries.
 */
#pragma once

#include "base/base.h"

/*
 * The caller's stack pointer is `words` above this frame's stack or frame pointer. The return
 * address lies just below it.
 */
struct step {
	uint16_t words;     /* 0 ends the walk. */
	uint8_t fp_words;   /* How far below it the caller's frame pointer is; 0 if unchanged. */
	uint8_t is_from_fp; /* bool */
};

/* A frame that starts with the caller's frame pointer and the return address. */
#define STEP_BY_FRAME_POINTER ((struct step){ .words = 2, .fp_words = 2, .is_from_fp = true })

/* Takes no lock and does not allocate. */
struct step cfi_step(uintptr_t return_address);
