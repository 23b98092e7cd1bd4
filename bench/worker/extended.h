/*
 * extended.h: jemalloc's calls, for the workers that are linked with it or with libuma.
 */
#ifndef BENCH_EXTENDED_H
#define BENCH_EXTENDED_H

#include "worker.h"

#define MALLOCX_ZERO 0x40
#define MALLOCX_TCACHE_NONE 0x100

void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
size_t sallocx(const void *block, int flags);
void dallocx(void *block, int flags);
void sdallocx(void *block, size_t size, int flags);
size_t nallocx(size_t size, int flags);
int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
int mallctlnametomib(const char *name, size_t *mib, size_t *length);
int mallctlbymib(
    const size_t *mib, size_t length, void *old, size_t *old_size, void *new, size_t new_size);
[[gnu::weak]] int je_get_defrag_hint(void *block);

#endif
