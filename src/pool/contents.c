/*
 * contents.c: reading an untouched page costs no memory, so zeroes are never written over zeroes.
 */
#include "pool/pool.h"

#include <string.h>

#include "conf/conf.h"
#include "pool/purge.h"

#define STEP_BYTES (4 * KIB)

static bool
is_zero(const char *start, size_t bytes)
{
	return *start == 0 && memcmp(start, start + 1, bytes - 1) == 0;
}

static bool
is_mostly_zero(struct range pages)
{
	const size_t steps = range_bytes(pages) / STEP_BYTES;
	unsigned zero = 0;

	for (size_t i = 1; i < 2 * ZERO_PROBES; i += 2)
		zero += is_zero(
		    (char *)pages.start + steps * i / (2 * ZERO_PROBES) * STEP_BYTES, STEP_BYTES);
	return zero > ZERO_PROBES / 2;
}

/* With NULL it copies zeroes. One call serves each stretch that needs it. */
void
contents_copy(char *to, const char *from, size_t bytes)
{
	for (size_t start = 0, at = 0; start < bytes; at += STEP_BYTES) {
		const size_t step = min_size(excess(bytes, at), STEP_BYTES);

		if (step != 0 &&
		    ((from != NULL && !is_zero(from + at, step)) || !is_zero(to + at, step)))
			continue;
		if (from != NULL)
			memcpy(to + start, from + start, min_size(at, bytes) - start);
		else
			memset(to + start, 0, min_size(at, bytes) - start);
		start = at + STEP_BYTES;
	}
}

void
contents_clear(struct range pages)
{
	if (range_bytes(pages) < PURGE_TO_CLEAR_BYTES || conf.hold_free != 0 ||
	    !conf.heap.purge_to_clear || !is_mostly_zero(pages) || !purge_range(pages))
		contents_copy((char *)pages.start, NULL, range_bytes(pages));
}
