/*
 * page_queue.h: the process's "physical memory": a buddy allocator of pages under one lock, like
 * the kernel's. Each call takes the lock once, however many pages it moves.
 */
#ifndef BENCH_LAB_PAGE_QUEUE_H
#define BENCH_LAB_PAGE_QUEUE_H

#include <stddef.h>
#include <stdint.h>

#define SUPERPAGE_ORDER 9
#define SUPERPAGE_PAGES ((size_t)1 << SUPERPAGE_ORDER)

/* Returns how many pages it has: `pages`, rounded up to whole superpages. */
size_t page_queue_open(size_t pages);
/* Takes from the smallest free blocks first, and returns how many pages it stored. */
size_t page_queue_take(void **pages, size_t count);
void page_queue_give(void *const *pages, size_t count);
size_t page_queue_frame(const void *page);

/* For when no other thread is using it. */
uint64_t page_queue_acquisitions(void);
size_t page_queue_broken_superpages(void);

#endif
