/*
 * param.h: stands in for a kernel's basic headers. It has what docs/migrating.md asks of them, and
 * its types differ from libc's wherever the ABI allows, so that any clash fails to compile.
 */
#ifndef TEST_KERNEL_PARAM_H
#define TEST_KERNEL_PARAM_H

typedef _Bool bool;
typedef unsigned char uint8_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t, uintptr_t, vm_size_t;
typedef long long intptr_t;
typedef unsigned long size_t;

#define NULL ((void *)0)
#define false 0
#define true 1
#define PAGE_SIZE (1 << 12)

#define UMA_PCPU_ALLOC_SIZE PAGE_SIZE
#define zpcpu_get_cpu(base, cpu) ((base) + (cpu) * (UMA_PCPU_ALLOC_SIZE / sizeof(*(base))))
#define zpcpu_get(base) zpcpu_get_cpu(base, uma_curcpu())

void assertion_failed(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define KASSERT(condition, message)               \
	do {                                      \
		if (!(condition))                 \
			assertion_failed message; \
	} while (0)

#endif
