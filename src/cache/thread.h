/*
 * thread.h: which virtual CPU the calling thread runs on.
 */
#pragma once

#include "keg/callback.h"
#include "vcpu/vcpu.h"

void thread_init(void);
/* Has the upcall made when the thread exits. False if that cannot be done. */
bool thread_notice_exit(void);
struct uma_vcpu *thread_attach(void);
/* Readies a virtual CPU that has just been taken. */
void thread_prepare_vcpu(struct uma_vcpu *vcpu, unsigned domain);

/* NULL if the thread must do without: it is exiting or paused, or memory has run out. */
static inline struct uma_vcpu *
thread_vcpu(void)
{
	struct uma_vcpu *vcpu = vcpu_current();

	return likely(vcpu != &vcpu_placeholder) ? vcpu : thread_attach();
}

/* The same, with a large table. Outside callbacks it opens the inline calls. */
struct uma_vcpu *thread_vcpu_with_table(void);

static inline struct uma_vcpu *
thread_vcpu_for(unsigned slot)
{
	return slot < SLOT_FIRST_FREE ? thread_vcpu() : thread_vcpu_with_table();
}

/* For SMR, whose readers need one even while exiting or paused. False if memory has run out. */
bool thread_insist_on_table(void);
/* NULL is the thread's own. False if another thread is bound to it. */
bool thread_bind(struct uma_vcpu *vcpu);
/* What it is bound to, even while paused. May be the placeholder. */
struct uma_vcpu *thread_bound(void);
/* Now and then takes the pace of refills, and follows the thread to the node where it runs. */
void thread_note_refill(struct uma_vcpu *vcpu);

/* Between these, which nest, the thread uses no cache: what a reclaim frees stays freed. */
void thread_pause(void);
void thread_resume(void);

void thread_after_fork(void);

/* Memory leaves and enters the program's hands; reclaim hears of each allowance freed. */
static inline void
thread_note_freed(struct uma_vcpu *vcpu, size_t bytes)
{
	/* A few items can be the last of many slabs. */
	bytes = max_size(bytes, this_thread.freed_bytes);
	this_thread.freed_bytes = 0;
	if (vcpu != NULL && likely(bytes < vcpu->allowance_bytes))
		vcpu->allowance_bytes -= bytes;
	else
		upcalls.freed(bytes);
}

static inline void
thread_note_allocated(struct uma_vcpu *vcpu, size_t bytes)
{
	if (vcpu != NULL)
		vcpu->allowance_bytes =
		    min_size(vcpu->allowance_bytes + bytes, vcpu->full_allowance_bytes);
}
