/*
 * account.h: the counters of a malloc type, and those of large blocks.
 */
#pragma once

#include "base/report.h"

/* One virtual CPU's share, in the type's slot. Only its thread writes it. */
struct account_counts {
	_Atomic uint64_t allocs, frees;
	_Atomic uint64_t bytes; /* Allocated less freed; it wraps where a CPU frees more. */
	_Atomic uint64_t classes[2];
};

struct account {
	char name[NAME_SIZE];
	unsigned slot;
	struct account_counts shared; /* For threads without a table, and tables given back. */
};

#define LARGE_ROWS 16u
#define LARGE_FIRST_LOG2 18u

/* One virtual CPU's share of the blocks in one doubling of size. These wrap likewise. */
struct large_counts {
	_Atomic uint64_t used, bytes, requests;
};
