/*
 * contents.c: reading an untouched page costs no memory, so zeroes are never written over zeroes.
 */
#include "pool/contents.h"

#include <string.h>

#include "conf/conf.h"
#include "pool/purge.h"

#define STEP_BYTES (4 * KIB)
/* From here on, a range that is mostly zero is cheaper to purge than to read. */
#define PURGE_TO_CLEAR_BYTES (256 * KIB)
#define PROBES 5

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

	for (size_t i = 1; i < 2 * PROBES; i += 2)
		zero += is_zero(
		    (char *)pages.start + steps * i / (2 * PROBES) * STEP_BYTES, STEP_BYTES);
	return zero > PROBES / 2;
}

void
contents_clear(struct range pages)
{
	char *written = (char *)pages.start, *const end = (char *)pages.end;

	if (range_bytes(pages) >= PURGE_TO_CLEAR_BYTES && conf.hold_free == 0 &&
	    is_mostly_zero(pages) && purge_in_use(pages))
		return;
	/* One memset for each stretch of written pages. */
	for (char *at = written; written < end; at += STEP_BYTES) {
		if (at < end && !is_zero(at, STEP_BYTES))
			continue;
		memset(written, 0, (size_t)(at - written));
		written = at + STEP_BYTES;
	}
}

void
contents_copy(char *to, const char *from, size_t bytes)
{
	for (size_t done = 0; done < bytes; done += STEP_BYTES) {
		size_t step = min_size(bytes - done, STEP_BYTES);

		if (!is_zero(from + done, step) || !is_zero(to + done, step))
			memcpy(to + done, from + done, step);
	}
}
