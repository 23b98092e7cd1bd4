/*
 * malloc.h: stands in for a kernel's, which has the allocation flags too, and libc's names.
 */
#ifndef TEST_KERNEL_MALLOC_H
#define TEST_KERNEL_MALLOC_H

#define M_NOWAIT 0x0001
#define M_WAITOK 0x0002
#define M_ZERO 0x0100
#define M_BESTFIT 0x2000

struct malloc_type;
void *malloc(size_t size, struct malloc_type *type, int flags);
void free(void *block, struct malloc_type *type);

#endif
