/*
 * lowmem.c: the program's low-memory callbacks. One thread at a time runs them.
 */
#include <errno.h>

#include "keg/callback.h"
#include "reclaim/reclaim.h"

struct callback {
	uma_lowmem_fn call;
	void *arg;
};

/* Guarded by pressure_lock. */
static struct callback callbacks[UMA_LOWMEM_MAX], running;
static _Atomic unsigned registered;
static const struct thread_state *notifier; /* Only compared. NULL while none runs. */

/* UMA_LOWMEM_MAX if there is none. */
static size_t
find_locked(struct callback wanted)
{
	ASSERT(lock_is_held(LOCK_PRESSURE));
	size_t i = 0;

	while (i < UMA_LOWMEM_MAX &&
	    (callbacks[i].call != wanted.call || callbacks[i].arg != wanted.arg))
		i++;
	return i;
}

static bool
replace(struct callback old, struct callback new)
{
	lock_acquire(&pressure_lock, LOCK_PRESSURE);
	size_t i = find_locked(old);

	if (i < UMA_LOWMEM_MAX) {
		callbacks[i] = new;
		tally(&registered, new.call != NULL ? 1u : -1u);
	}
	lock_release(&pressure_lock);
	return i < UMA_LOWMEM_MAX;
}

int
lowmem_register(uma_lowmem_fn callback, void *arg)
{
	return replace((struct callback){}, (struct callback){ callback, arg }) ? 0 : ENOSPC;
}

int
lowmem_unregister(uma_lowmem_fn callback, void *arg)
{
	if (callback == NULL || !replace((struct callback){ callback, arg }, (struct callback){}))
		return ENOENT;
	for (unsigned round = 0;; round++) {
		lock_acquire(&pressure_lock, LOCK_PRESSURE);
		bool in_use =
		    running.call == callback && running.arg == arg && notifier != &this_thread;

		lock_release(&pressure_lock);
		if (!in_use)
			break;
		os_back_off(round);
	}
	return 0;
}

bool
lowmem_has_callbacks(void)
{
	return peek(&registered) != 0;
}

void
lowmem_notify(enum uma_pressure level)
{
	tally(&reclaim_counts.lowmem_events, 1);
	lock_acquire(&pressure_lock, LOCK_PRESSURE);
	if (notifier == NULL && !this_thread.has_own_descriptors) {
		notifier = &this_thread;
		for (size_t i = 0; i < UMA_LOWMEM_MAX; i++) {
			const struct callback callback = running = callbacks[i];

			if (callback.call == NULL)
				continue;
			lock_release(&pressure_lock);
			const struct callback_frame frame = callback_begin(NO_FAMILY);

			callback.call(callback.arg, level);
			callback_end(&frame, 0);
			lock_acquire(&pressure_lock, LOCK_PRESSURE);
		}
		running = (struct callback){};
		notifier = NULL;
	}
	lock_release(&pressure_lock);
}

void
lowmem_after_fork(void)
{
	if (notifier != NULL && notifier != &this_thread) {
		notifier = NULL;
		running = (struct callback){};
	}
}
