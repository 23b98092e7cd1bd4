/*
 * touched.c: sandboxes kill for mincore(). So the kernel is asked to map a few pages for reading,
 * which costs no memory, and the faults that it counts are the pages that were not there.
 */
#include "os/os.h"

#include <sys/mman.h>
#include <sys/resource.h>

/* Most sparse ranges are known after one probe in this many. */
#define FIRST_PROBE_STRIDE 8u

/* 0 where the kernel, as gVisor's, keeps no count. */
static size_t
faults_so_far(void)
{
	struct rusage usage = {};
	KEEP_ERRNO;

	if (os_permit(OS_USAGE))
		getrusage(RUSAGE_THREAD, &usage);
	return (size_t)(usage.ru_minflt + usage.ru_majflt);
}

/* One page, at random, of each part. */
static bool
probe(struct range range, size_t parts, size_t part)
{
	size_t pages = range_bytes(range) >> os_page_shift, first = pages * part / parts;
	size_t count = max_size(pages * (part + 1) / parts - first, 1);
	size_t page = first + scramble(range.start + part) % count;

	return os_advise(
	    (void *)(range.start + (page << os_page_shift)), os_page_size(), OS_MAP_IN);
}

unsigned
os_touched_share(struct range range)
{
	const size_t parts = min_size(range_bytes(range) >> os_page_shift, OS_TOUCHED_ALL);
	const size_t before = faults_so_far();
	size_t probes = 0, hits = 0;

	for (unsigned pass = 0; before != 0 && pass < 2 && 2 * hits >= probes; pass++) {
		for (size_t part = 0; part < parts; part++) {
			if ((part % FIRST_PROBE_STRIDE == FIRST_PROBE_STRIDE / 2) != (pass == 0))
				continue;
			if (!probe(range, parts, part))
				return 0;
			probes++;
		}
		hits = excess(probes, faults_so_far() - before);
	}
	return probes != 0 ? (unsigned)(hits * OS_TOUCHED_ALL / probes) : 0;
}

bool
os_may_be_resident(void *base, size_t bytes)
{
	unsigned char resident[OS_RESIDENT_BYTES / (4 * KIB)], any = 0;
	KEEP_ERRNO;
	bool known = os_is_unfiltered() && mincore(base, bytes, resident) == 0;

	for (size_t i = 0; known && i < bytes >> os_page_shift; i++)
		any |= resident[i];
	return !known || any & 1u;
}
