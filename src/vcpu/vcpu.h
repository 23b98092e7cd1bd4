/*
 * vcpu.h: virtual CPUs, as tables of slots. What the slots hold is for higher layers to say.
 *
 * A table is address space, zero until written, so a CPU pays only for the slots that it uses.
 * Virtual CPUs are recycled and never freed; the list of all of them needs no lock to walk.
 */
#ifndef UMA_VCPU_VCPU_H
#define UMA_VCPU_VCPU_H

#include <uma/vcpu.h>

#include "pool/affinity.h"
#include "pool/pool.h"
#include "vcpu/slot.h"

enum vcpu_use {
	VCPU_SPARE,
	VCPU_OF_THREAD,
	VCPU_OF_READER, /* The same, but it is not counted in `threads`. */
	VCPU_BY_HAND,
};

struct uma_vcpu {
	/* Constant. */
	struct uma_vcpu *next;
	unsigned id;

	/* Guarded by vcpus.lock. */
	enum vcpu_use use;
	int thread_id; /* 0 for the first thread, which is never checked, so fork need not update
			  it. */
	struct uma_vcpu *next_spare;

	/* The bound thread's alone. */
	_Atomic unsigned domain;
	unsigned refills, swaps;
	uint64_t paced_us;        /* When the pace of its refills was last taken. */
	struct affinity affinity; /* While no thread is bound. */
	size_t allowance_bytes, full_allowance_bytes; /* What it may free before the hook hears. */

	/* Guards the rest, and the caches' slow paths. */
	struct lock lock;
	bool bound; /* A thread may be on the fast path. */
	_Atomic unsigned used_words;
	_Atomic uint64_t
	    used[SLOT_COUNT / 64]; /* Slots with buckets. Read as a hint without lock. */

	alignas(CACHE_LINE) char table[SLOT_COUNT * SLOT_BYTES];
};

struct vcpus {
	struct lock lock;
	struct uma_vcpu *_Atomic newest;
	struct uma_vcpu *spares;
	_Atomic unsigned in_use, threads;
};

extern HIDDEN struct vcpus vcpus;
/* Stands for a thread that has none. It is shared, and all its caches are closed. */
extern HIDDEN struct uma_vcpu vcpu_placeholder;

#define VCPU_FOREACH(vcpu)                                                          \
	for (struct uma_vcpu * (vcpu) = atomic_load(&vcpus.newest); (vcpu) != NULL; \
	     (vcpu) = (vcpu)->next)

static inline struct uma_vcpu *
vcpu_current(void)
{
	return CONTAINER_OF(UMA_CACHES, struct uma_vcpu, table);
}

static inline void *
vcpu_slot(struct uma_vcpu *vcpu, unsigned slot)
{
	return vcpu->table + (size_t)slot * SLOT_BYTES;
}

static inline bool
vcpu_uses(const struct uma_vcpu *vcpu, unsigned slot)
{
	return peek(&vcpu->used[slot / 64]) >> slot % 64 & 1;
}

void vcpu_note_use_locked(struct uma_vcpu *vcpu, unsigned slot, bool used);
/* The first used slot after `slot`, or SLOT_NONE. */
unsigned vcpu_next_used(const struct uma_vcpu *vcpu, unsigned slot);

/* A spare or new one, or NULL. */
struct uma_vcpu *vcpu_take(enum vcpu_use use);
void vcpu_give_back(struct uma_vcpu *vcpu);
void vcpu_set_domain(struct uma_vcpu *vcpu, unsigned domain);
/* Moves the calling thread to `vcpu`, which may be the placeholder. False if it is in use. */
bool vcpu_bind(struct uma_vcpu *vcpu);
/* In a forked child, frees the CPUs of every thread but the caller, which is bound to `bound`. */
void vcpus_after_fork(struct uma_vcpu *own, const struct uma_vcpu *bound);
/* Zeroes a slot in every table. Nobody may be using it. */
void vcpus_clear_slot(unsigned slot);

#endif
