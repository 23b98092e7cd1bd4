/*
 * pages.c: the three sources of pages, and their counts.
 */
#include "pages.h"

#include <stdatomic.h>
#include <string.h>

#include "load.h"
#include "page_queue.h"

#define PAGE_BUCKET_ZONE "128 Bucket"
#define ORDINARY_ITEM_BYTES 128 /* Gets buckets of PAGES_PER_BUCKET. */
/* uma_zone_set_maxcache() gives half to the CPUs, which have two buckets each. */
#define CACHED_PER_CPU (4 * PAGES_PER_BUCKET)

struct counts {
	uint64_t page_bucket_failures, bucket_failures, other_failures, queue_locks, zone_locks,
	    cached_pages;
};

static struct counts before;
static enum {
	SOURCE_CACHE,
	SOURCE_SECONDARY,
	SOURCE_QUEUE
} source;
static uma_zone_t zone;
static void **resolved; /* By frame: the page, for as long as the secondary zone has it. */
static _Atomic uint64_t resolutions;

static int
import_pages(void *arg, void **pages, int count, int domain, int flags)
{
	(void)arg, (void)domain, (void)flags;
	return (int)page_queue_take(pages, (size_t)count);
}

static void
release_pages(void *arg, void **pages, int count)
{
	(void)arg;
	page_queue_give(pages, (size_t)count);
}

static void *
alloc_slab(uma_zone_t owner, vm_size_t size, int domain, uint8_t *pflag, int wait)
{
	void *page = NULL;

	(void)owner, (void)domain;
	if (size != PAGE_BYTES)
		fail("the secondary zone needs slabs of one page");
	*pflag = UMA_SLAB_PRIV;
	if (page_queue_take(&page, 1) == 1 && wait & M_ZERO)
		memset(page, 0, PAGE_BYTES);
	return page;
}

static void
free_slab(void *page, vm_size_t size, uint8_t pflag)
{
	(void)size, (void)pflag;
	page_queue_give(&page, 1);
}

static int
resolve(void *page, int size, int flags)
{
	(void)size, (void)flags;
	resolved[page_queue_frame(page)] = page;
	atomic_fetch_add_explicit(&resolutions, 1, memory_order_relaxed);
	return 0;
}

static void
forget(void *page, int size)
{
	(void)size;
	resolved[page_queue_frame(page)] = NULL;
}

static void
open_secondary(size_t frames)
{
	uma_zone_t primary = uma_zcreate(
	    "clusters", PAGE_BYTES, NULL, NULL, NULL, NULL, PAGE_BYTES - 1, UMA_ZONE_CONTIG);

	uma_zone_set_allocf(primary, alloc_slab);
	uma_zone_set_freef(primary, free_slab);
	resolved = scratch(frames, sizeof(*resolved));
	zone = uma_zsecond_create("pages", NULL, NULL, resolve, forget, primary);
	uma_zone_set_max(zone, (int)frames);
}

void
pages_open(size_t most_held)
{
	size_t most_cached = uma_ncpus() * CACHED_PER_CPU;
	size_t frames = page_queue_open(2 * (most_held + most_cached));

	source = PARAMETER_CHOICE("source", "cache", "secondary", "queue");
	if (source == SOURCE_SECONDARY)
		open_secondary(frames);
	if (source != SOURCE_CACHE)
		return;
	zone = uma_zcache_create("pages", PAGE_BYTES, NULL, NULL, NULL, NULL, import_pages,
	    release_pages, NULL, UMA_ZONE_VM);
	uma_zone_set_maxcache(zone, (int)most_cached);
}

void
pages_prime_cpu(void)
{
	uma_zone_t ordinary =
	    uma_zcreate("ordinary", ORDINARY_ITEM_BYTES, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);

	keep((uintptr_t)uma_zalloc(ordinary, M_WAITOK));
}

size_t
pages_spare_buckets(void)
{
	struct uma_snapshot *now = snapshot();
	size_t spare = 0;

	for (size_t i = 0; i < now->zone_count; i++)
		if (strcmp(now->zones[i].name, PAGE_BUCKET_ZONE) == 0)
			spare = now->zones[i].free;
	uma_snapshot_free(now);
	return spare;
}

static inline void *
get_page(void)
{
	void *page = NULL;

	if (source == SOURCE_CACHE)
		page = uma_zalloc(zone, M_NOWAIT | M_NOVM);
	else if (source == SOURCE_QUEUE)
		page_queue_take(&page, 1);
	else if ((page = uma_zalloc(zone, M_NOWAIT)) != NULL)
		page = resolved[page_queue_frame(page)];
	if (page == NULL)
		fail("a request for a page failed");
	return page;
}

void
pages_get(void **pages, size_t count)
{
	for (size_t i = 0; i < count; i++)
		pages[i] = get_page();
}

void
pages_put(void *const *pages, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (source == SOURCE_QUEUE)
			page_queue_give(&pages[i], 1);
		else
			uma_zfree(zone, pages[i]);
	}
}

void
pages_drain(void)
{
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
}

static struct counts
count_all(void)
{
	struct uma_snapshot *now = snapshot();
	struct counts counts = { .queue_locks = page_queue_acquisitions() };

	for (size_t i = 0; i < now->zone_count; i++) {
		const struct uma_zone_stats *each = &now->zones[i];
		bool of_buckets = each->flags & UMA_ZFLAG_BUCKET;

		*(of_buckets ? &counts.bucket_failures : &counts.other_failures) += each->fails;
		if (strcmp(each->name, PAGE_BUCKET_ZONE) == 0)
			counts.page_bucket_failures = each->fails;
		counts.zone_locks += each->zone_lock.acquisitions;
		/* A secondary zone shows its primary's keg. */
		if (!(each->flags & UMA_ZONE_SECONDARY))
			counts.zone_locks += each->keg_lock.acquisitions;
		if (each->size == PAGE_BYTES && !of_buckets)
			counts.cached_pages += each->free;
	}
	uma_snapshot_free(now);
	return counts;
}

void
pages_start_counting(void)
{
	before = count_all();
}

void
pages_report(size_t requests)
{
	struct counts after = count_all();
	uint64_t queue_locks = after.queue_locks - before.queue_locks;
	uint64_t all_locks = queue_locks + after.zone_locks - before.zone_locks;

	report_count("page_requests", requests);
	report_count("bucket_failures", after.bucket_failures - before.bucket_failures);
	report_count("in_128_Bucket", after.page_bucket_failures - before.page_bucket_failures);
	report_count("other_failures", after.other_failures - before.other_failures);
	report_count("queue_locks", queue_locks);
	report_count("all_locks", all_locks);
	report_real("locks_per_1000_pages", 1000 * (double)all_locks / (double)requests);
	report_count("cached_pages", after.cached_pages);
	if (source == SOURCE_SECONDARY)
		report_count("resolutions", resolutions);
}
