/*
 * lone_bucket.c: one CPU that has a single bucket allocates and frees, which is where
 * reuse_percent applies. Each step allocates or, `free_percent` of the time, frees from 1 to
 * `burst` pages. The pages that it frees beyond its own were allocated elsewhere.
 */
#include "load.h"
#include "page_queue.h"
#include "pages.h"

LOAD("lone-bucket")
{
	size_t wanted = parameter("pages"), burst = parameter("burst");
	size_t free_percent = parameter("free_percent"), held = wanted + burst, moved = 0;
	void **pages = scratch(2 * held, sizeof(void *));
	uint64_t random = 0;

	uma_clock_step(0);
	pages_open(2 * held);
	/* Ordinary zones take all the spare buckets but one. */
	do
		pages_prime_cpu();
	while (pages_spare_buckets() > 1);
	page_queue_take(pages, held);
	pages_start_counting();
	while (moved < wanted) {
		size_t count = 1 + pick_below(random_next(&random), burst);

		if (pick_below(random_next(&random), 100) < free_percent) {
			held -= count;
			pages_put(pages + held, count);
		} else {
			pages_get(pages + held, count);
			held += count;
		}
		moved += count;
	}
	pages_report(moved);
}
