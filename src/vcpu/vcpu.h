/*
 * vcpu.h: virtual CPUs, as tables of slots. What the slots hold is for higher layers to say.
 *
 * A CPU has a small table for the fixed slots, and from its first use of any other a large one.
 * Both are zero until written. The records are recycled and never freed, so the list of all of them
 * needs no lock to walk; but a spare CPU can lose its tables.
 */
#pragma once

#include <uma/vcpu.h>

#include "keg/shard.h"
#include "pool/pool.h"
#include "vcpu/account.h"
#include "vcpu/slot.h"

enum vcpu_use {
	VCPU_SPARE,
	VCPU_OF_THREAD,
	VCPU_OF_READER, /* The same, but it is not counted in `threads`. */
	VCPU_BY_HAND,
};

struct uma_vcpu {
	/* Constant. */
	alignas(CACHE_LINE) struct uma_vcpu *next;
	unsigned id;
	char *fixed_table;

	char *_Atomic table; /* closed_table if it has none. Only the bound thread gives it one. */

	/* Guarded by vcpus.lock. */
	enum vcpu_use use;
	int thread_id; /* 0 for the first thread, which is never checked, so fork need not update
			  it. */
	struct uma_vcpu *next_spare;
	bool rested; /* It has been spare since the last look for idle ones. */

	/* The bound thread's alone. */
	_Atomic unsigned domain;
	unsigned refills, swaps;
	uint64_t paced_us;        /* When the pace of its refills was last taken. */
	struct affinity affinity; /* While no thread is bound. */
	size_t allowance_bytes, full_allowance_bytes; /* What it may free before reclaim hears. */
	size_t oneway_calls, oneway_bytes;            /* See cache/oneway.h. */

	/* Guards the rest, and the caches' slow paths. */
	struct lock lock;
	bool bound; /* A thread may be on the fast path. */
	_Atomic unsigned used_words;
	_Atomic uint64_t fixed_used[SLOT_FIRST_FREE / 64]; /* See vcpu_used_word(). */

	struct large_counts
	    large[LARGE_ROWS]; /* The bound thread's. All share the placeholder's. */
};

struct vcpus {
	struct lock lock;
	struct uma_vcpu *_Atomic newest;
	struct uma_vcpu *spares, *bare_spares; /* The second kind have given their tables back. */
	_Atomic unsigned in_use, threads, spare_count;
	_Atomic unsigned strips; /* Odd while a spare is being stripped of its tables. */
	alignas(CACHE_LINE) _Atomic unsigned visitors;
};

extern HIDDEN struct vcpus vcpus;
/* Stands for a thread that has none. It is shared, and all its caches are closed. */
extern HIDDEN struct uma_vcpu vcpu_placeholder;
extern HIDDEN THREAD_LOCAL struct uma_vcpu *vcpu_of_thread;
UMA_THREAD_WORD(vcpu_word, vcpu_of_thread)

#define VCPU_FOREACH(vcpu)                                                          \
	for (struct uma_vcpu * (vcpu) = atomic_load(&vcpus.newest); (vcpu) != NULL; \
	    (vcpu) = (vcpu)->next)

/* Between these, which nest, no CPU loses its tables. Whoever looks into others' needs that. */
void vcpus_begin_visit(void);

static inline void
vcpus_end_visit(void)
{
	count_down(&vcpus.visitors);
}

/* A callback may switch fibers, so ask again after anything that can run one. */
static inline struct uma_vcpu *
vcpu_current(void)
{
	return (struct uma_vcpu *)(void *)vcpu_word(0);
}

static inline char *
vcpu_table(const struct uma_vcpu *vcpu)
{
	return atomic_load_explicit(&vcpu->table, memory_order_acquire);
}

static inline bool
vcpu_has_table(const struct uma_vcpu *vcpu)
{
	return vcpu_table(vcpu) != closed_table;
}

static inline void *
vcpu_slot(struct uma_vcpu *vcpu, unsigned slot)
{
	return (slot < SLOT_FIRST_FREE ? vcpu->fixed_table : vcpu_table(vcpu)) +
	    (size_t)slot * SLOT_BYTES;
}

/* A large table has no use for the fixed slots, and keeps its bitmap among the side slots. */
#define VCPU_BITMAP_OFFSET (16 * KIB)

static_assert(VCPU_BITMAP_OFFSET + SLOT_COUNT / 8 <= SLOT_FIRST_FREE * SLOT_BYTES, "it fits");

/* A bit for each slot with buckets. Without the lock it is a hint. */
static inline _Atomic uint64_t *
vcpu_used_word(struct uma_vcpu *vcpu, unsigned slot)
{
	return (slot < SLOT_FIRST_FREE
		       ? vcpu->fixed_used
		       : (_Atomic uint64_t *)(void *)(vcpu_table(vcpu) + VCPU_BITMAP_OFFSET)) +
	    slot / 64;
}

static inline bool
vcpu_uses(struct uma_vcpu *vcpu, unsigned slot)
{
	return peek(vcpu_used_word(vcpu, slot)) >> slot % 64 & 1;
}

void vcpu_note_use_locked(struct uma_vcpu *vcpu, unsigned slot, bool used);
/* The first used slot after `slot`, or SLOT_NONE. */
unsigned vcpu_next_used(struct uma_vcpu *vcpu, unsigned slot);

/* A spare or new one, or NULL. */
struct uma_vcpu *vcpu_take(enum vcpu_use use);
void vcpu_give_back(struct uma_vcpu *vcpu);
/* For its thread. False if memory has run out. */
bool vcpu_add_table(struct uma_vcpu *vcpu);
/* Points the thread's words at `vcpu`, but UMA_CACHES at closed_table. */
void vcpu_run_on(struct uma_vcpu *vcpu);
void vcpu_set_domain(struct uma_vcpu *vcpu, unsigned domain);
/* Moves the calling thread to `vcpu`, which may be the placeholder. False if it is in use. */
bool vcpu_bind(struct uma_vcpu *vcpu);
/* In a forked child, frees the CPUs of every thread but the caller, which is bound to `bound`. */
void vcpus_after_fork(struct uma_vcpu *own, const struct uma_vcpu *bound);
/* Zeroes a slot in every table. Nobody may be using it. */
void vcpus_clear_slot(unsigned slot);

enum spare_choice {
	SPARE_NEWEST,
	SPARE_RESTED,
	SPARE_ANY
};
enum spare_result {
	SPARE_STRIPPED,
	SPARE_NONE_NOW,
	SPARE_NONE_LEFT
};

/* Gives back the tables of one spare that has no buckets, if `fold` can save what they hold. */
enum spare_result vcpus_strip_spare(enum spare_choice which, bool (*fold)(struct uma_vcpu *vcpu));
