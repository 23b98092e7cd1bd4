/*
 * plan.h: a trace as the player takes it, with all decoding done and addresses turned into slots.
 *
 * It is a header, then rounds, each followed by its steps, and then the zones. The threads of a
 * round run at once, and the next round waits for all of them. A slot is filled at most once in a
 * round. A zone's creation, or a call on it other than for an item, has a round to itself.
 */
#ifndef REPLAY_PLAN_H
#define REPLAY_PLAN_H

#include "../../src/observe/trace/format.h"

#define PLAN_FD 100 /* The player inherits it. */
#define ROUND_MAX_STEPS 16384u
#define ROUND_MAX_TURNS 64u

struct plan_header {
	uint64_t rounds, steps, zones_offset;
	uint32_t slots, threads, zones;
};

/* Zone 0 stands for none. No two have one number, even if their lives do not overlap. */
struct plan_zone {
	char name[TRACE_NAME_SIZE];
	uint32_t size, flags, primary;
	uint8_t align_log2, callbacks;
	bool is_limited; /* At some time. */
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
	union {
		uint64_t size;
		uint64_t argument; /* Of a TRACE_ZCALL; or the flags of a TRACE_ZALLOC. */
	};
	union {
		uint32_t kept_pages; /* Written before the resize. */
		uint32_t zone;
	};
	uint32_t from, to; /* Slots. An allocation that failed has neither. */
	uint16_t place;    /* In the recorded order of its round. */
	uint8_t kind;      /* enum trace_kind */
	union {
		uint8_t align_log2;
		uint8_t call; /* enum trace_call */
	};
};

static inline bool
sets_limit(enum trace_call call)
{
	return call == TRACE_SET_MAX || call == TRACE_RESERVE_KVA;
}

#define TOUCH_BYTES 4096u

#endif
