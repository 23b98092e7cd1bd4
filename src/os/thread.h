/*
 * thread.h: threads of the allocator's own, which take nothing from the thread that starts them.
 */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "os/os.h"

/* All zeroes at first. The stack stays for the next start. */
struct os_thread {
	pthread_t handle;
	int id;
	char *stack;
	size_t stack_bytes;
};

/* Notes the affinity and priority that the process began with. */
void os_threads_init(void);
/* Calls libc, which allocates and takes the loader's locks. */
bool os_thread_start(struct os_thread *thread, void *(*body)(void *), void *arg);
/* The first call of `body`. */
void os_thread_begin(struct os_thread *thread, const char *name);
/* Gives the caller an empty table of descriptors. Needs Linux 5.9. */
bool os_thread_leave_descriptors(void);
/* True once the kernel no longer counts the thread. */
bool os_thread_join(struct os_thread *thread, unsigned limit_s);

void os_block_signals(sigset_t *old);
void os_restore_signals(const sigset_t *old);
