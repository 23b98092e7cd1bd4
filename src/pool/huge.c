/*
 * huge.c: which regions ask for huge pages.
 *
 * A region becomes huge only while all of it is clean, and the pool then counts all of it as
 * resident. It stops being huge when any of it is purged.
 */
#include "pool/huge.h"

#include "conf/conf.h"
#include "pool/ledger.h"

_Atomic bool huge_suspended;

bool
huge_is_allowed(size_t bytes)
{
	return conf.huge_pages && !peek(&huge_suspended) &&
	    peek(&ledger.resident_bytes) + bytes >= HUGE_LEAST_HEAP_BYTES &&
	    ledger_room() >= bytes + HUGE_LEAST_ROOM_BYTES && os_has_huge_pages();
}

struct range
huge_choose(struct range run, struct range part)
{
	const struct range regions = range_overlap(regions_within(run),
	    (struct range){
		round_down(part.start, REGION_BYTES), round_up(part.end, REGION_BYTES) });

	return range_bytes(regions) != 0 && huge_is_allowed(range_bytes(part)) ? regions
									       : (struct range){};
}

void
huge_mark(struct range regions, bool huge)
{
	if (range_bytes(regions) == 0 ||
	    !os_advise((void *)regions.start, range_bytes(regions), huge ? OS_HUGE : OS_NO_HUGE))
		return;
	for (uintptr_t at = regions.start; at < regions.end; at += REGION_BYTES)
		poke(&pagemap_region(at)->huge, huge);
}

/* Giving up part of a huge page lazily is what makes the kernel split it at once. */
static void
split_at(uintptr_t page, struct range spared)
{
	uintptr_t region = round_down(page, REGION_BYTES);

	if ((page >= spared.start && page < spared.end) || !peek(&pagemap_region(page)->huge))
		return;
	huge_mark((struct range){ region, region + REGION_BYTES }, false);
	os_advise((void *)page, os_page_size(), OS_FREE_LAZILY);
}

void
huge_split_ends(struct range pages)
{
	split_at(pages.start, regions_within(pages));
	split_at(pages.end - os_page_size(), regions_within(pages));
}

/* Even regions that the pool never marked: the program may have, with a bare system call. */
void
huge_disable(struct range pages)
{
	huge_split_ends(pages);
	huge_mark(regions_within(pages), false);
}
