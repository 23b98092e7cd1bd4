/*
 * arena.h: a bounded range of addresses under one lock, like the kernel's kmem arena. Mapping pays
 * for each page, and unmapping interrupts the other CPUs. A request needs pages in one run, so it
 * can fail while many are free.
 */
#ifndef BENCH_LAB_ARENA_H
#define BENCH_LAB_ARENA_H

#include <uma/uma.h>

/* After machine_open(). In virtual time its memory must not be touched. */
void arena_open(size_t bytes);
/* Takes the best fit. Returns NULL if there is none. */
void *arena_map(size_t bytes);
void arena_unmap(void *base, size_t bytes);
/* Makes it the source of a new zone's slabs. */
void arena_serve(uma_zone_t zone);

/* For when no other thread is using it. */
size_t arena_peak_bytes(void);
/* The most that was free when a request found no fit. */
size_t arena_unfit_bytes(void);

#endif
