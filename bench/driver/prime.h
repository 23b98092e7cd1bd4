/*
 * prime.h: readies the machine's free memory for a measurement.
 */
#ifndef BENCH_PRIME_H
#define BENCH_PRIME_H

#include <stddef.h>

/* Touches and frees somewhat more than `bytes`, which the next process is then given. */
void prime_memory(size_t bytes);

#endif
