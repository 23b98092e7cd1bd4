/*
 * held.h: the memory that a process keeps from the rest of the machine.
 */
#ifndef BENCH_HELD_H
#define BENCH_HELD_H

#include <stddef.h>
#include <sys/types.h>

/*
 * Anonymous memory only: files, shared mappings and the zero page do not count, and a page that
 * fork has shared is divided among its users.
 */
struct held {
	size_t bytes;  /* Page frames and page tables, without the lazy pages. */
	size_t unseen; /* Of those, what RSS misses: the tables, and holes in huge pages. */
	size_t lazy;   /* Given up with MADV_FREE, and not written since. */
	bool frames;   /* If not, the caller may not see frames, and the holes are missing. */
};

/* Leaves the heap alone. Exits if the process cannot be read. */
struct held held_by(pid_t pid);

#endif
