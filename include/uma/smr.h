/*
 * smr.h: FreeBSD's safe memory reclamation, for threads that are preempted, and come and go.
 *
 * A reader brackets its accesses with smr_enter() and smr_exit(). A writer unlinks an object, takes
 * a goal from smr_advance(), and may reuse the object once smr_poll() says that the goal is met.
 * Threads need no registration. Sections of one context do not nest, and must not advance, wait or
 * switch fibers.
 */
#ifndef UMA_SMR_H
#define UMA_SMR_H

#include <uma/uma.h>

#define SMR_SEQ_INVALID 0
#define SMR_SEQ_INIT 1
#define SMR_SEQ_INCR 2
#define SMR_SEQ_DELTA(a, b) ((smr_delta_t)((smr_seq_t)(a) - (smr_seq_t)(b)))
#define SMR_SEQ_LT(a, b) (SMR_SEQ_DELTA(a, b) < 0)
#define SMR_SEQ_LEQ(a, b) (SMR_SEQ_DELTA(a, b) <= 0)
#define SMR_SEQ_GT(a, b) (SMR_SEQ_DELTA(a, b) > 0)
#define SMR_SEQ_GEQ(a, b) (SMR_SEQ_DELTA(a, b) >= 0)
#define SMR_SEQ_MIN(a, b) (SMR_SEQ_LT(a, b) ? (a) : (b))
#define SMR_SEQ_MAX(a, b) (SMR_SEQ_GT(a, b) ? (a) : (b))

#define SMR_LAZY 0x1     /* Accepted: every context's sections are free of fences. */
#define SMR_DEFERRED 0x2 /* A thread's smr_advance() really advances every `limit` calls. */

UMA_BEGIN_API

typedef uint32_t smr_seq_t;
typedef int32_t smr_delta_t;

/* The first bytes of a context, and its entry in each virtual CPU's table. ABI, as the caches. */
struct uma_smr_head {
	smr_seq_t write_seq;
	uint32_t offset;
};
struct uma_smr_reader {
	smr_seq_t seq; /* SMR_SEQ_INVALID outside a section. */
	bool ready;    /* Writers scan this entry, and fence on the reader's behalf. */
};

smr_t smr_create(const char *name, int limit, int flags);
/* Waits for readers first. */
void smr_destroy(smr_t smr);

UMA_INLINE void smr_enter(smr_t smr);
UMA_INLINE void smr_exit(smr_t smr);
UMA_INLINE void smr_lazy_enter(smr_t smr);
UMA_INLINE void smr_lazy_exit(smr_t smr);

smr_seq_t smr_current(smr_t smr);
smr_seq_t smr_advance(smr_t smr);
/* Whether every section that began before the goal was taken has ended. */
bool smr_poll(smr_t smr, smr_seq_t goal, bool wait);
void smr_wait(smr_t smr, smr_seq_t goal);
void smr_synchronize(smr_t smr);

/* The out-of-line half of smr_enter(). */
void uma_smr_enter_slow(smr_t smr);

#define UMA_SMR_HEAD(smr) ((const struct uma_smr_head *)(const void *)(smr))
#define UMA_SMR_READER(smr) \
	((struct uma_smr_reader *)(void *)uma_cache_slot(UMA_SMR_HEAD(smr)->offset))

#ifndef UMA_NO_INLINE

UMA_INLINE void
smr_enter(smr_t smr)
{
	struct uma_smr_reader *reader = UMA_SMR_READER(smr);

	if (UMA_UNLIKELY(!reader->ready)) {
		uma_smr_enter_slow(smr);
		return;
	}
	/* The acquire pairs with smr_advance(): what was unlinked before it is out of sight. */
	__atomic_store_n(&reader->seq,
	    __atomic_load_n(&UMA_SMR_HEAD(smr)->write_seq, __ATOMIC_ACQUIRE), __ATOMIC_RELEASE);
	/* A poll's membarrier makes this a full fence. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

UMA_INLINE void
smr_exit(smr_t smr)
{
	/* Pairs with a poll's acquire. */
	__atomic_store_n(&UMA_SMR_READER(smr)->seq, SMR_SEQ_INVALID, __ATOMIC_RELEASE);
}

UMA_INLINE void
smr_lazy_enter(smr_t smr)
{
	smr_enter(smr);
}

UMA_INLINE void
smr_lazy_exit(smr_t smr)
{
	smr_exit(smr);
}

#endif

UMA_END_API

#endif
