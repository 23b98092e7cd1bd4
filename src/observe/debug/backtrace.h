/*
 * backtrace.h: backtraces, each distinct one stored once and known by a number.
 */
#pragma once

#include "base/base.h"

#define BACKTRACE_NONE 0u
/* Where a backtrace starts: in the caller of the function that says this. */
#define BACKTRACE_ORIGIN __builtin_frame_address(0)

/* Until this is called, or if it gets no memory, every backtrace is BACKTRACE_NONE. */
void backtrace_start(size_t frames);
/* Takes no lock and does not allocate. BACKTRACE_NONE once the store is full. */
uint32_t backtrace_take(const void *origin);
void backtrace_print(const char *title, uint32_t backtrace);
void backtrace_print_current(void);
