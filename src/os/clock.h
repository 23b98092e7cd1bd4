/*
 * clock.h: the allocator's time, real or stepped.
 */
#pragma once

#include <uma/vcpu.h>

#include "base/base.h"

extern HIDDEN _Atomic uint64_t clock_stepped_ms; /* 0 while the clock is real. */
extern HIDDEN _Atomic uma_clock_model_t clock_model;

static inline bool
clock_is_stepped(void)
{
	return peek(&clock_stepped_ms) != 0;
}

static inline uint64_t
clock_tell(enum uma_event event, const void *address, size_t bytes)
{
	uma_clock_model_t model = peek(&clock_model);

	return unlikely(model != NULL) ? model(event, address, bytes) : 0;
}

/* Monotonic, and coarse enough to read on any slow path. */
uint64_t clock_ms(void);
uint64_t clock_real_ms(void);
/* The same clock, fine but slower to read. */
uint64_t clock_us(void);
/* Whether the time has come, in which case exactly one caller moves it on. */
bool clock_take_turn(_Atomic uint64_t *due_ms, uint64_t interval_ms);
void clock_step(uint64_t ms);
