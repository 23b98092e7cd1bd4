/*
 * cpus.h: the CPUs that measurements are pinned to, one of each core before any second one.
 */
#ifndef BENCH_CPUS_H
#define BENCH_CPUS_H

#include <jansson.h>

enum placement {
	PLACE_ANYWHERE, /* Workers pin their own threads. */
	PLACE_FIRST_CPU,
	PLACE_SECOND_CPU
};

void cpus_init(void);
/* Their numbers in order, with commas. */
const char *cpus_list(void);
/* Binds the driver, and so the next process that it starts. */
void cpus_bind(enum placement placement);
/* The processor, the number of CPUs and the kernel. */
json_t *cpus_describe(void);

#endif
