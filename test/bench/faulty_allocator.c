/*
 * faulty_allocator.c: glibc's allocator with the fault that the macro FAULT names.
 */
#include <malloc.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define EXTRA_BYTES ((size_t)64 << 20)
#define STALL_NS 200000000

enum fault {
	HOARDS,  /* The first realloc takes memory, and keeps it. */
	SPIKES,  /* It gives the memory back before it returns. */
	LENDS,   /* It gives it up with MADV_FREE. */
	STALLS,  /* The first free is slow. */
	DIRTIES, /* calloc does not clear. */
	FORGETS  /* realloc does not copy. */
};

static const enum fault fault = FAULT;

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

void *
malloc(size_t size)
{
	return __libc_malloc(size);
}

void *
calloc(size_t count, size_t size)
{
	char *block = __libc_calloc(count, size);

	/* Only large blocks, since libc relies on its own small ones. */
	if (fault == DIRTIES && size > 4096)
		block[7] = 1;
	return block;
}

static void
take_extra(void)
{
	void *extra = mmap(NULL, EXTRA_BYTES, PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (extra != MAP_FAILED && fault != HOARDS)
		madvise(extra, EXTRA_BYTES, fault == SPIKES ? MADV_DONTNEED : MADV_FREE);
}

void *
realloc(void *block, size_t size)
{
	static _Atomic uint64_t calls;

	if (fault <= LENDS && calls++ == 0)
		take_extra();
	return fault == FORGETS ? __libc_calloc(1, size) : __libc_realloc(block, size);
}

void
free(void *block)
{
	static _Atomic uint64_t calls;

	if (fault == STALLS && block != NULL && calls++ == 0)
		nanosleep(&(struct timespec){ .tv_nsec = STALL_NS }, NULL);
	__libc_free(block);
}
