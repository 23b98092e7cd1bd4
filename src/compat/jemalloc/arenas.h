/*
 * arenas.h: numbers for jemalloc's arenas and caches. Each stands for the one heap, or the calling
 * thread's cache. All that is known of an arena is whether it may still have blocks.
 */
#pragma once

#include "compat/jemalloc/jemalloc.h"

#define MOST_NUMBERS 4094u /* As many as both fields of the flags can name. */
#define ALL_ARENAS 4096u

struct numbers {
	_Atomic bool taken[MOST_NUMBERS];
	_Atomic unsigned end; /* None from here on has ever been taken. */
};

/* A free need not name the arena, nor an allocation succeed, so the count can only err upward. */
struct arena_use {
	_Atomic uint32_t blocks;
	_Atomic bool uncounted; /* Calls that use a cache cannot afford to count. */
};

/* By the field in the flags, which is the arena's number plus one. */
extern HIDDEN struct arena_use arena_uses[ALL_ARENAS];

static inline struct arena_use *
arena_use_of(int flags)
{
	return &arena_uses[(unsigned)flags >> FLAGS_ARENA_SHIFT];
}

static inline bool
flags_name_created_arena(int flags)
{
	return (unsigned)flags >> FLAGS_ARENA_SHIFT > 1;
}

static inline void
arena_note_alloc(int flags)
{
	if (!flags_name_created_arena(flags))
		return;
	if (flags_skip_cache(flags))
		tally(&arena_use_of(flags)->blocks, 1);
	else if (!peek(&arena_use_of(flags)->uncounted))
		poke(&arena_use_of(flags)->uncounted, true);
}

static inline void
arena_note_free(int flags)
{
	if (flags_name_created_arena(flags) && flags_skip_cache(flags))
		tally(&arena_use_of(flags)->blocks, UINT32_MAX);
}
