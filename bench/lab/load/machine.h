/*
 * machine.h: the CPUs that a load runs on. With `clock=real` they are threads with real locks, and
 * with `clock=virtual` one thread plays them (vtime.h). The load is the same code either way.
 */
#ifndef BENCH_LAB_MACHINE_H
#define BENCH_LAB_MACHINE_H

#include <pthread.h>

#include "lab/vtime.h"

/* Like a kernel mutex, it spins before it sleeps. */
#define MACHINE_LOCK_INITIALIZER PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP

/* Reads the parameters `clock` and, if that is virtual, the costs. Without it the clock is real. */
void machine_open(size_t cpus);
bool machine_is_virtual(void);
/* For calls between runs, which take no time. */
void machine_bind(size_t cpu);
/* Each CPU calls `step` until it returns false. */
void machine_run(bool (*step)(size_t cpu));
/* Leaves the runs so far out of the next two. */
void machine_forget(void);
uint64_t machine_elapsed_ns(void);
/* Reports what virtual time counted, if it is in use. */
void machine_report(void);

/* So many calls of the allocator have been made. */
void machine_called(size_t calls);
void machine_work(uint64_t ns);
/* Waits for a device. */
void machine_sleep(uint64_t ns);
/* There is nothing to do until another CPU has moved on. */
void machine_idle(void);
/* Writes a byte in each page. */
void machine_write(void *base, size_t bytes);
/* Gives pages back to the kernel. */
void machine_discard(void *base, size_t bytes);
/* `ns` is how long a virtual CPU holds it. Release it with pthread_mutex_unlock(). */
void machine_lock(pthread_mutex_t *lock, uint64_t ns);

#endif
