/*
 * clock.c: the allocator's time, real or stepped.
 */
#include "os/clock.h"

#include <time.h>

_Atomic uint64_t clock_stepped_ms;
_Atomic uma_clock_model_t clock_model;

static uint64_t
read_us(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

uint64_t
clock_real_ms(void)
{
	return read_us(CLOCK_MONOTONIC_COARSE) / 1000;
}

uint64_t
clock_ms(void)
{
	return clock_is_stepped() ? peek(&clock_stepped_ms) : clock_real_ms();
}

uint64_t
clock_us(void)
{
	if (clock_is_stepped())
		return peek(&clock_stepped_ms) * 1000 + clock_tell(UMA_EVENT_CLOCK, NULL, 0);
	return read_us(CLOCK_MONOTONIC);
}

bool
clock_take_turn(_Atomic uint64_t *due_ms, uint64_t interval_ms)
{
	uint64_t now_ms = clock_ms(), then_ms = peek(due_ms);

	return now_ms >= then_ms &&
	    atomic_compare_exchange_strong(due_ms, &then_ms, now_ms + interval_ms);
}

void
clock_step(uint64_t ms)
{
	/* Start on a whole minute, so that periods fall alike in every run. */
	if (!clock_is_stepped())
		poke(&clock_stepped_ms, (clock_real_ms() / 60000 + 1) * 60000);
	tally(&clock_stepped_ms, ms);
}
