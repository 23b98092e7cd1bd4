/*
 * clock.h: the allocator's time, real or stepped.
 */
#ifndef UMA_OS_CLOCK_H
#define UMA_OS_CLOCK_H

#include "base/base.h"

/* How often the clock has been stepped; 0 while it is real. */
extern HIDDEN _Atomic uint64_t clock_steps;

static inline bool
clock_is_stepped(void)
{
	return peek(&clock_steps) != 0;
}

/* Monotonic, and coarse enough to read on any slow path. */
uint64_t clock_ms(void);
uint64_t clock_real_ms(void);
/* The same clock, fine but slower to read. */
uint64_t clock_us(void);
/* Whether the time has come, in which case exactly one caller moves it on. */
bool clock_take_turn(_Atomic uint64_t *due_ms, uint64_t interval_ms);
void clock_step(uint64_t ms);

#endif
