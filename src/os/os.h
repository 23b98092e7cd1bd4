/*
 * os.h: the system calls. None changes errno, allocates or is a cancellation point.
 */
#pragma once

#include <errno.h>

#include "base/thread.h"

enum os_call {
	OS_MMAP,
	OS_MUNMAP,
	OS_MADVISE,
	OS_USAGE,
	OS_MEMBARRIER,
	OS_MBIND,
	OS_THREAD, /* Creating the helper thread, or asking about other threads. */
	OS_CALLS
};

enum os_advice {
	OS_PURGE,       /* The pages leave the resident set, and then read as zero. */
	OS_FREE_LAZILY, /* The kernel may purge each page, until it is written again. */
	OS_MAP_IN,      /* As if each page were read. */
	OS_POPULATE,
	OS_HUGE,
	OS_NO_HUGE,
	OS_DUMP,
	OS_NO_DUMP,
};

#define OS_FOREVER UINT64_MAX
#define OS_MAX_NODES 1024u

extern HIDDEN unsigned os_page_shift;
extern HIDDEN _Atomic uint64_t os_call_counts[OS_CALLS];
/* Tests set this; a call fails, unmade, when it returns true. */
extern HIDDEN bool (*os_fault)(enum os_call call);
extern char __libc_single_threaded __attribute__((weak));

static inline size_t
os_page_size(void)
{
	return (size_t)1 << os_page_shift;
}

/* True only while libc has never made a second thread. */
static inline bool
os_never_threaded(void)
{
	return &__libc_single_threaded != NULL && __libc_single_threaded;
}

static inline void
restore_errno(const int *saved)
{
	errno = *saved;
}

#define KEEP_ERRNO const int saved_errno __attribute__((cleanup(restore_errno), unused)) = errno

void os_init(void);
/* Opens files, so call it outside malloc. Until then huge pages are taken to be on. */
void os_read_switches(void);
/* Counts a call about to be made, and says whether it may be. */
bool os_permit(enum os_call call);
/* Whether the calling thread has no seccomp filter just now, so that no call can kill it. */
bool os_is_unfiltered(void);

/* Zeroed memory, at `hint` if that is free. NULL on failure. */
void *os_map(uintptr_t hint, size_t bytes, size_t align);
/* The same, for a table of which little is ever touched. */
void *os_map_sparse(size_t bytes, size_t align);
/* The same, but read-only, so that neither mlockall() nor an overcommit limit charges for it. */
void *os_map_zeroes(size_t bytes);
bool os_make_writable(void *base, size_t bytes);
/* Within the last few milliseconds, so that asking again for something optional is a waste. */
bool os_map_was_refused(void);
bool os_unmap(void *base, size_t bytes);
bool os_advise(void *base, size_t bytes, enum os_advice advice);
bool os_is_readable(uintptr_t address);
/* Whether a range advised OS_HUGE can get pages of 2 MiB. */
bool os_has_huge_pages(void);
/* Does nothing if the calling thread has a memory policy or a seccomp filter. */
void os_prefer_node(void *base, size_t bytes, unsigned node);

bool os_has_membarrier(void);
/* A full fence on every running thread. False only without os_has_membarrier(). */
bool os_membarrier(void);

/* Sleeps while `*word == value`, until woken. May return early. */
void os_wait(_Atomic uint32_t *word, uint32_t value, uint64_t timeout_us);
void os_sleep(uint64_t us);
void os_wake(_Atomic uint32_t *word, size_t threads);
/* One round of waiting for another thread: a spin at first, and then ever longer sleeps. */
void os_back_off(unsigned round);

/* A wait for a thread that may itself be waiting for the caller. Set only `limit_ms`. */
struct patience {
	uint64_t limit_ms, waited_ms, looked_ms;
	unsigned round;
};

/* Backs off for one round, or returns false once it has waited beyond the limit. */
bool os_wait_longer(struct patience *patience);
void os_wait_for_zero(_Atomic unsigned *count, uint64_t limit_ms);

int os_thread_id(void);
bool os_thread_is_gone(int thread_id);
/* The threads in this process, or 0 if that cannot be learnt. */
size_t os_thread_count(void);
/* libc opens a file for this. */
unsigned os_cpu_count(void);
unsigned os_current_node(void);
/* The NUMA nodes from which the process may get memory. False if the kernel cannot be asked. */
bool os_allowed_nodes(uint64_t mask[OS_MAX_NODES / 64]);
/* A write past that size would raise SIGXFSZ. */
bool os_file_may_reach(size_t bytes);
void os_write_error(const char *text, size_t length);

/* touched.c: how much of a range the program has touched. */
#define OS_TOUCHED_ALL 32u

/* An estimate from 0 to OS_TOUCHED_ALL, good once for a range of small pages. 0 if unknown. */
unsigned os_touched_share(struct range range);
/* False only if no page of the range, which has at most OS_RESIDENT_BYTES, is resident. */
#define OS_RESIDENT_BYTES (2 * MIB)
bool os_may_be_resident(void *base, size_t bytes);
