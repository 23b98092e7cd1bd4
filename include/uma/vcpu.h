/*
 * vcpu.h: virtual CPUs and the stepped clock.
 *
 * A virtual CPU owns a cache for each zone, a NUMA domain and counters. A thread takes one at first
 * use and hands it back when it exits. With the calls here one thread plays many CPUs, and gets the
 * same counts on every run.
 */
#ifndef UMA_VCPU_H
#define UMA_VCPU_H

#include <uma/cache.h>

UMA_BEGIN_API

typedef struct uma_vcpu *uma_vcpu_t;

/* NULL when memory has run out. `domain` is below uma_ndomains(). */
uma_vcpu_t uma_vcpu_create(unsigned int domain);
/* Gives its cached items back to their zones. No thread may be bound to it. */
void uma_vcpu_destroy(uma_vcpu_t vcpu);
/*
 * Runs the calling thread on `vcpu`, which no other thread may be bound to; NULL means the thread's
 * own. Returns the previous binding. Not for use in a callback or an SMR read section.
 */
uma_vcpu_t uma_vcpu_bind(uma_vcpu_t vcpu);
/* The number that statistics show for it. */
unsigned int uma_vcpu_id(uma_vcpu_t vcpu);

unsigned int uma_ndomains(void);
/* The domain whose memory holds `item`, or -1 if the address is not in the heap. */
int uma_item_domain(const void *item);

/*
 * Moves the allocator's clock on, and does in the caller whatever periodic work falls due. The
 * first call, even with 0, stops the real clock and the helper thread for good.
 */
void uma_clock_step(uint64_t ms);

/* What would take time on a real CPU. A model answers 0, except where an answer is described. */
enum uma_event {
	UMA_EVENT_LOCK,        /* The lock at `address` is taken. 1 says that it was contended. */
	UMA_EVENT_SYSTEM_CALL, /* Pages are mapped, unmapped or advised. */
	UMA_EVENT_UNMAP,       /* These pages are about to be unmapped or purged. */
	UMA_EVENT_FENCE,       /* Every other running CPU would be interrupted. */
	UMA_EVENT_CLOCK        /* How many microseconds is this CPU ahead of the stepped clock? */
};

typedef uint64_t (*uma_clock_model_t)(enum uma_event event, const void *address, size_t bytes);

/*
 * Does uma_clock_step(0), and from then on tells `model`, unless it is NULL, of each event. So a
 * program can give every virtual CPU a time of its own. The model runs under the allocator's locks,
 * and must not call it. Without one, CPUs that a single thread plays never contend.
 */
void uma_clock_model(uma_clock_model_t model);

UMA_END_API

#endif
