/*
 * support.c: failing, reporting and scratch memory, for workers and for the lab's loads.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "worker.h"

#define FULL_SIZE_SCALE 0.1

double worker_scale = 1;

double
worker_shrink(void)
{
	return worker_scale < FULL_SIZE_SCALE ? worker_scale / FULL_SIZE_SCALE : 1;
}

void
fail(const char *what)
{
	errx(EXIT_FAILURE, "%s", what);
}

void
check(int error, const char *what)
{
	if (error != 0)
		errx(EXIT_FAILURE, "%s: %s", what, strerror(error));
}

void
report_value(double value)
{
	printf("value %.4f\n", value);
}

void
report_version(const char *version)
{
	printf("version %s\n", version);
}

void *
scratch(size_t count, size_t size)
{
	void *memory = mmap(NULL, count * size + 1, PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map %zu MiB of addresses", count * size / MIB);
	return memory;
}

uint32_t *
shuffled(uint64_t *random, size_t count)
{
	uint32_t *order = scratch(count, sizeof(*order));

	for (uint32_t i = 0; i < count; i++) {
		size_t other = pick_below(random_next(random), i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	return order;
}
