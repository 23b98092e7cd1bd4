/*
 * plan.h: a trace as the player takes it, with all decoding done and addresses turned into slots.
 *
 * It is a header and then rounds, each followed by its steps. The threads of a round run at once,
 * and the next round waits for all of them. A slot is filled at most once in a round.
 */
#ifndef REPLAY_PLAN_H
#define REPLAY_PLAN_H

#include "../../src/observe/trace/format.h"

#define PLAN_FD 100 /* The player inherits it. */
#define ROUND_MAX_STEPS 16384u
#define ROUND_MAX_TURNS 64u

struct plan_header {
	uint64_t rounds;
	uint32_t slots, threads;
};

/* One thread's part of a round. */
struct turn {
	uint32_t thread;
	uint16_t steps;
	uint16_t is_last; /* bool: the thread then exits. */
};

struct round {
	uint32_t turn_count, step_count;
	struct turn turns[ROUND_MAX_TURNS];
};

/* A resize is one step, of the kind TRACE_RESIZE_TO. */
struct step {
	uint64_t size;
	uint32_t kept_pages; /* Written before the resize. */
	uint32_t from, to;   /* Slots. */
	uint8_t kind;        /* enum trace_kind */
	uint8_t align_log2;
};

#define TOUCH_BYTES 4096u

#endif
