/*
 * lock.h: a mutex that spins briefly and then sleeps. All zeroes is unlocked.
 */
#pragma once

#include "base/report.h"
#include "os/clock.h"
#include "os/os.h"

/*
 * The lock order: a thread takes only locks of a later rank than any it holds. None is held across
 * a callback or an upcall. Builds without NDEBUG check the order.
 */
enum lock_rank {
	LOCK_SETUP,    /* Start-up, settings and the making of the allocator's own zones. */
	LOCK_PRESSURE, /* Readings of the cgroup; the list of low-memory callbacks. */
	LOCK_SLOTS,
	LOCK_VCPU_LIST,
	LOCK_VCPU,
	LOCK_ZONE,
	LOCK_KEG,
	LOCK_KEG_HASH,
	LOCK_ARENA,
	LOCK_SPACE,
	LOCK_DENSITY,
	LOCK_META,
	LOCK_META_SHEETS,
	LOCK_LEDGER,
	LOCK_RECORDER,
};

enum lock_state {
	LOCK_FREE,
	LOCK_HELD,
	LOCK_WAITED_FOR
};

/* Every field but `state` is guarded by the lock itself. */
struct lock {
	_Atomic uint32_t state;
	uint8_t rank;
	bool held_for_fork;
	uint64_t acquisitions;
	uint64_t contentions;
};

/* What the fork handlers do to each lock; every layer offers its locks to one, in order. */
typedef void lock_visitor(struct lock *lock, enum lock_rank rank);

void lock_wait(struct lock *lock);
/* Releases a lock that the caller is about to take again, and lets a sleeping waiter go first. */
void lock_give_way(struct lock *lock);

/* Between these, the forking thread passes through the locks that it holds. */
void lock_hold_for_fork(struct lock *lock, enum lock_rank rank);
void lock_release_after_fork(struct lock *lock, enum lock_rank rank);

/* For assertions: whether the thread holds a lock of that rank, or none at all. */
#define lock_is_held(rank) (this_thread.ranks_held >> (rank) & 1 || this_thread.is_forking)
#define no_lock_is_held() (this_thread.ranks_held == 0)

static inline void
lock_check_order(struct lock *lock, enum lock_rank rank)
{
	if (!CHECKED_BUILD)
		return;
	if (this_thread.ranks_held >> rank != 0)
		panic(
		    "lock of rank %u taken while holding ranks %#x", rank, this_thread.ranks_held);
	this_thread.ranks_held |= 1u << rank;
	lock->rank = (uint8_t)rank;
}

/* Returns whether the lock was contended. */
static inline bool
lock_acquire(struct lock *lock, enum lock_rank rank)
{
	uint32_t expected = LOCK_FREE;
	bool contended = false;

	/* No thread is ever created under a lock, so a lone thread needs no atomics. */
	if (!os_never_threaded() &&
	    unlikely(!atomic_compare_exchange_strong_explicit(
		&lock->state, &expected, LOCK_HELD, memory_order_acquire, memory_order_relaxed))) {
		lock_wait(lock);
		contended = true;
	}
	if (clock_tell(UMA_EVENT_LOCK, lock, 0) != 0)
		contended = true;
	lock_check_order(lock, rank);
	lock->acquisitions++;
	if (unlikely(contended))
		lock->contentions++;
	return contended;
}

static inline void
lock_release(struct lock *lock)
{
	ASSERT(lock_is_held(lock->rank));
	if (CHECKED_BUILD)
		this_thread.ranks_held &= ~(1u << lock->rank);
	if (os_never_threaded() || unlikely(lock->held_for_fork))
		return;
	if (atomic_exchange_explicit(&lock->state, LOCK_FREE, memory_order_release) ==
	    LOCK_WAITED_FOR)
		os_wake(&lock->state, 1);
}

static inline void
lock_end_scope(struct lock *const *lock)
{
	lock_release(*lock);
}

/* Holds the lock until the enclosing block ends. */
#define LOCK_SCOPE(which, rank)                                                                  \
	[[gnu::cleanup(lock_end_scope), maybe_unused]] struct lock *const held_##rank = (which); \
	lock_acquire(held_##rank, rank)
