/*
 * prime.h: readies the machine's free memory for a measurement.
 */
#ifndef BENCH_PRIME_H
#define BENCH_PRIME_H

#include <stddef.h>

/*
 * Touches and frees somewhat more than `bytes`, which the next process is then given. False if that
 * was so slow that some of them must have been taken since the last call.
 */
bool prime_memory(size_t bytes);

#endif
