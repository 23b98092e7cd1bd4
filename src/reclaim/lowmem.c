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

static bool
replace(struct callback old, struct callback new)
{
	LOCK_SCOPE(&pressure_lock, LOCK_PRESSURE);
	for (size_t i = 0; i < UMA_LOWMEM_MAX; i++) {
		if (callbacks[i].call == old.call && callbacks[i].arg == old.arg) {
			callbacks[i] = new;
			tally(&registered, new.call != NULL ? 1u : -1u);
			return true;
		}
	}
	return false;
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
	for (unsigned round = 0;; os_back_off(round++)) {
		LOCK_SCOPE(&pressure_lock, LOCK_PRESSURE);
		if (running.call != callback || running.arg != arg || notifier == &this_thread)
			return 0;
	}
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
