/*
 * pages.h: where the bucket-reuse loads get pages. The parameter `source` chooses what stands on
 * the page queue: a UMA_ZONE_VM `cache` zone, a `secondary` zone with a limit, or nothing
 * (`queue`).
 */
#ifndef BENCH_LAB_PAGES_H
#define BENCH_LAB_PAGES_H

#include <stddef.h>

#define PAGES_PER_BUCKET 126

/* For a load that holds `most_held` pages at most, on uma_ncpus() CPUs. */
void pages_open(size_t most_held);
/*
 * Uses an ordinary zone on the current CPU, as the rest of a kernel does. That leaves the CPU a few
 * spare buckets, which a UMA_ZONE_VM zone could not make for itself.
 */
void pages_prime_cpu(void);
/* Buckets of the page cache's size that exist and are not in use. */
size_t pages_spare_buckets(void);
void pages_get(void **pages, size_t count);
void pages_put(void *const *pages, size_t count);
/* Gives every cached page back to the queue. */
void pages_drain(void);
/* Leaves what has happened so far out of the report. */
void pages_start_counting(void);
/* Reports failures and lock acquisitions, for a load that asked for `requests` pages. */
void pages_report(size_t requests);

#endif
