/*
 * closed.h: the words through which fast paths find their caches, and the table that closes them.
 */
#pragma once

#include "base/base.h"

#define TABLE_BYTES (2 * MIB + 16 * KIB)

/* Shared, and no cache in it ever opens. Failing pops leave any number in a `top`. */
extern HIDDEN char closed_table[TABLE_BYTES];

/* As UMA_CACHES, for the allocator's own zones. Exported, so that both libraries use one. */
#define FIXED_CACHES uma_fixed_caches_v1
UMA_BEGIN_API
extern THREAD_LOCAL char *FIXED_CACHES;
UMA_END_API
UMA_THREAD_WORD(fixed_caches, FIXED_CACHES)
