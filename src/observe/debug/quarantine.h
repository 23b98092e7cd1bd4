/*
 * quarantine.h: keeps freed blocks from reuse for a while, so that a stale pointer still points at
 * free memory. Whoever gets a block from here is the only one who has it.
 */
#pragma once

#include "base/base.h"

/* Larger blocks are held without their pages, and do not count towards the budget. */
#define QUARANTINE_RESIDENT_MAX MIB

void quarantine_start(size_t budget_bytes);
/* Returns the block that has to leave, which may be this one, or NULL. */
void *quarantine_add(void *block, size_t capacity);
/* Lends `look` the block that this thread added last, once. Returns one that has to leave. */
void *quarantine_review(void (*look)(void *block));
/* Hands every block to `release`. */
void quarantine_empty(void (*release)(void *block));
