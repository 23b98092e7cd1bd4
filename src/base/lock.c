/*
 * lock.c: the slow halves of the mutex.
 */
#include "base/lock.h"

/* Longer than a bucket takes to drain, which is the longest common hold. */
#define SPINS 200
/* Longer than a sleeper takes to wake. */
#define GIVE_WAY_US 50

void
lock_wait(struct lock *lock)
{
	/* Fork handlers registered before ours run while we hold every lock, and may allocate. */
	if (this_thread.is_forking && lock->held_for_fork)
		return;
	for (unsigned i = 0; i < SPINS; i++) {
		uint32_t expected = LOCK_FREE;

		os_back_off(0);
		if (peek(&lock->state) == LOCK_FREE &&
		    atomic_compare_exchange_strong(&lock->state, &expected, LOCK_HELD))
			return;
	}
	while (atomic_exchange(&lock->state, LOCK_WAITED_FOR) != LOCK_FREE)
		os_wait(&lock->state, LOCK_WAITED_FOR, OS_FOREVER);
}

void
lock_give_way(struct lock *lock)
{
	bool waited_for = peek(&lock->state) == LOCK_WAITED_FOR && !lock->held_for_fork;

	lock_release(lock);
	if (waited_for)
		os_sleep(GIVE_WAY_US);
}

void
lock_hold_for_fork(struct lock *lock, enum lock_rank rank)
{
	lock_acquire(lock, rank);
	lock->held_for_fork = true;
	lock_release(lock);
}

void
lock_release_after_fork(struct lock *lock, enum lock_rank rank)
{
	/* A lock made since the first handler ran was never taken. */
	if (!lock->held_for_fork)
		return;
	lock_check_order(lock, rank);
	lock->held_for_fork = false;
	lock_release(lock);
}
