/*
 * vtime.h: virtual time. One thread plays many CPUs through the real allocator. Each CPU has a
 * clock, and the one with the earliest takes the next step. The results are the same in every run.
 *
 * The allocator reports its own locks, system calls and unmappings. The caller adds the rest: a
 * COST_CALL for each allocation or free, the pages that it would write, and its own work.
 */
#ifndef BENCH_LAB_VTIME_H
#define BENCH_LAB_VTIME_H

#include <stddef.h>
#include <stdint.h>

enum cost {
	COST_CALL,      /* An allocation or a free that its CPU's cache serves. */
	COST_LOCK,      /* A slow path's work, for each lock. The lock is held meanwhile. */
	COST_HANDOVER,  /* It is held this much longer if another CPU had it last. */
	COST_SYSCALL,   /* Under the one lock of the address space. */
	COST_FAULT,     /* To get, clear and in the end free a page of 4 KiB. */
	COST_SHOOTDOWN, /* To interrupt the other CPUs and wait for them. */
	COST_INTERRUPT, /* What each of those loses. */
	COSTS
};

/* Nanoseconds. They start as `uma-bench run costs` measured them for docs/policies.md. */
extern unsigned int vtime_costs[COSTS];
extern const char *const vtime_cost_names[COSTS];

struct vtime_totals {
	uint64_t elapsed_ns;
	uint64_t waited_ns, worst_lock_waited_ns; /* For locks, by all CPUs together. */
	uint64_t locks, contentions, system_calls, faults, shootdowns;
};

/* Stops the real clock for good, and makes the virtual CPUs. Call it once. */
void vtime_open(size_t cpus);
/* Binds a CPU for calls outside a run, which take no time. */
void vtime_bind(size_t cpu);
/*
 * Starts all CPUs together, and calls `step`, bound to the earliest, until it has returned false
 * for each. A step should be short, such as one request, and must take some time.
 */
struct vtime_totals vtime_run(bool (*step)(size_t cpu));

/* The rest is about the CPU whose step is running. */
uint64_t vtime_now_ns(void);
void vtime_spend(uint64_t ns);
/* Idles after this step. Interrupts cost it nothing meanwhile. */
void vtime_sleep(uint64_t ns);
/* Waits until the lock at that address is free for `ns`, and holds it. Returns whether it waited.
 */
bool vtime_hold(const void *lock, uint64_t ns);
/* Pays for the pages that writing the range would fault in. It does not touch them. */
void vtime_touch(const void *base, size_t bytes);
/* The range will fault again. If any page of it was in, the other CPUs are interrupted. */
void vtime_unmap(const void *base, size_t bytes);

#endif
