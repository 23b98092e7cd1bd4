/*
 * jemalloc.h: jemalloc's interface, as its manual for version 5.3 describes it.
 */
#pragma once

#include <uma/cache.h>

#include "base/base.h"

/* The fields of a call's flags. Those for the cache and the arena are 0 for the thread's own. */
#define FLAGS_LOG_ALIGN 0x3f
#define FLAGS_ZERO 0x40
#define FLAGS_CACHE 0xfff00
#define FLAGS_NO_CACHE 0x100
#define FLAGS_ARENA_SHIFT 20

static inline size_t
flags_align(int flags)
{
	return (size_t)1 << (flags & FLAGS_LOG_ALIGN);
}

static inline bool
flags_skip_cache(int flags)
{
	return (flags & FLAGS_CACHE) == FLAGS_NO_CACHE;
}

/* The calls off their fast paths. */
struct jemalloc_blocks {
	void *(*alloc)(size_t size, int flags);
	void *(*resize)(void *block, size_t size, int flags);
	size_t (*resize_in_place)(void *block, size_t size, size_t extra, int flags);
	void (*free)(void *block, int flags);
	size_t (*size_for)(size_t size, int flags);
	bool (*should_move)(const void *block);
};

struct jemalloc_heap {
	const struct jemalloc_blocks *blocks;
	int (*find)(const char *name, size_t *mib, size_t *length);
	int (*control)(const size_t *mib, size_t length, void *old, size_t *old_size,
	    const void *new, size_t new_size);
};

#define MIB_MOST_WORDS 8

extern HIDDEN const struct jemalloc_blocks jemalloc_blocks;

typedef void jemalloc_writer(void *arg, const char *text);

UMA_BEGIN_API

/* Exported, so that with both libraries loaded the names reach the copy that is in use. */
extern const struct jemalloc_heap uma_process_jemalloc;

/* Weak, since a program that links the archive may have its own. */
[[gnu::weak]] void *mallocx(size_t size, int flags);
[[gnu::weak]] void *rallocx(void *block, size_t size, int flags);
[[gnu::weak]] size_t xallocx(void *block, size_t size, size_t extra, int flags);
[[gnu::weak]] size_t sallocx(const void *block, int flags);
[[gnu::weak]] void dallocx(void *block, int flags);
[[gnu::weak]] void sdallocx(void *block, size_t size, int flags);
[[gnu::weak]] size_t nallocx(size_t size, int flags);
[[gnu::weak]] int mallctl(
    const char *name, void *old, size_t *old_size, void *new, size_t new_size);
[[gnu::weak]] int mallctlnametomib(const char *name, size_t *mib, size_t *length);
[[gnu::weak]] int mallctlbymib(
    const size_t *mib, size_t length, void *old, size_t *old_size, void *new, size_t new_size);
[[gnu::weak]] void malloc_stats_print(jemalloc_writer *write, void *arg, const char *options);
[[gnu::weak]] int je_get_defrag_hint(void *block);

/* jemalloc's or the program's, if either defines it. */
[[gnu::weak]] extern jemalloc_writer *malloc_message;

UMA_END_API
