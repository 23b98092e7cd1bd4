/*
 * bucket.h: a bounded stack of free items.
 */
#pragma once

#include <uma/smr.h>

#include "policy/policy.h"

#define BUCKET_CLASSES 10u

/* Guarded by whatever holds it: a cache, a bucket cache, or the thread that is moving it. */
struct bucket {
	struct bucket *next;
	uint16_t count; /* Stale while it backs a cache's fast path. */
	uint16_t capacity : 12;
	uint16_t size_class : 4;
	union {
		smr_seq_t goal; /* While it waits for readers. */
		uint32_t taken; /* While it backs a fast path: thieves have the items below this. */
	};
	void *items[];
};
