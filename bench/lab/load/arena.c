/*
 * arena.c: free runs of pages, listed by length and merged with their neighbours.
 */
#include "arena.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "load.h"
#include "machine.h"

#define LONG_RUN_PAGES 64 /* These and all longer runs share a list. */

struct page {
	LIST_ENTRY(page) link; /* If it starts a free run. */
	size_t run_pages;      /* If it starts or ends one; otherwise 0. */
};

static pthread_mutex_t lock = MACHINE_LOCK_INITIALIZER;
static char *memory;
static struct page *pages; /* With one more at each end, which is never free. */
static LIST_HEAD(, page) runs[LONG_RUN_PAGES + 1];
static size_t page_count, used_pages, peak_pages, unfit_pages;

static void
add_run(struct page *first, size_t count)
{
	first->run_pages = first[count - 1].run_pages = count;
	LIST_INSERT_HEAD(&runs[MIN(count, LONG_RUN_PAGES)], first, link);
}

/* Returns its length. */
static size_t
remove_run(struct page *first)
{
	size_t count = first->run_pages;

	LIST_REMOVE(first, link);
	first->run_pages = first[count - 1].run_pages = 0;
	return count;
}

void
arena_open(size_t bytes)
{
	page_count = bytes / PAGE_BYTES;
	memory = mmap(NULL, bytes, machine_is_virtual() ? PROT_NONE : PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	check(memory == MAP_FAILED ? errno : page_count == 0 ? EINVAL : 0, "the arena");
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	pages = (struct page *)scratch(page_count + 2, sizeof(*pages)) + 1;
	add_run(pages, page_count);
}

static struct page *
best_fit(size_t count)
{
	struct page *run, *best = NULL;

	for (size_t length = count; length < LONG_RUN_PAGES; length++)
		if (!LIST_EMPTY(&runs[length]))
			return LIST_FIRST(&runs[length]);
	LIST_FOREACH (run, &runs[LONG_RUN_PAGES], link)
		if (run->run_pages >= count && (best == NULL || run->run_pages < best->run_pages))
			best = run;
	return best;
}

void *
arena_map(size_t bytes)
{
	const size_t count = howmany(bytes, PAGE_BYTES);

	machine_lock(&lock, vtime_costs[COST_LOCK]);
	struct page *first = best_fit(count);

	if (first != NULL) {
		size_t rest = remove_run(first) - count;

		if (rest != 0)
			add_run(first + count, rest);
		used_pages += count;
		peak_pages = MAX(peak_pages, used_pages);
	} else {
		unfit_pages = MAX(unfit_pages, page_count - used_pages);
	}
	pthread_mutex_unlock(&lock);
	if (first == NULL)
		return NULL;
	char *base = memory + (size_t)(first - pages) * PAGE_BYTES;

	machine_write(base, bytes);
	return base;
}

void
arena_unmap(void *base, size_t bytes)
{
	struct page *first = pages + ((char *)base - memory) / PAGE_BYTES;
	size_t count = howmany(bytes, PAGE_BYTES);

	machine_discard(base, count * PAGE_BYTES);
	machine_lock(&lock, vtime_costs[COST_SYSCALL]);
	used_pages -= count;
	if (first[count].run_pages != 0)
		count += remove_run(first + count);
	if (first[-1].run_pages != 0) {
		first -= first[-1].run_pages;
		count += remove_run(first);
	}
	add_run(first, count);
	pthread_mutex_unlock(&lock);
}

static void *
alloc_slab(uma_zone_t zone, vm_size_t bytes, int domain, uint8_t *pflag, int wait)
{
	(void)zone, (void)domain, (void)wait;
	*pflag = UMA_SLAB_KERNEL;
	return arena_map(bytes);
}

static void
free_slab(void *base, vm_size_t bytes, uint8_t pflag)
{
	(void)pflag;
	arena_unmap(base, bytes);
}

void
arena_serve(uma_zone_t zone)
{
	uma_zone_set_allocf(zone, alloc_slab);
	uma_zone_set_freef(zone, free_slab);
}

size_t
arena_peak_bytes(void)
{
	return peak_pages * PAGE_BYTES;
}

size_t
arena_unfit_bytes(void)
{
	return unfit_pages * PAGE_BYTES;
}
