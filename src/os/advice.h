/*
 * advice.h: what a program can do to a block's pages that lasts beyond free(). glibc unmaps a large
 * block, which ends it all; a heap that reuses the pages must undo it.
 */
#pragma once

#include "os/os.h"

/* Beside madvise()'s own values. */
enum {
	ADVICE_LOCK = -1,
	ADVICE_PROTECT = -2
};

#define ADVICE_HUGE_BIT 1u
#define ADVICE_LOCK_BIT 2u

/* 0 for advice that does not last. */
uint16_t os_advice_bit(int advice);
void os_undo_advice(struct range pages, unsigned bits);
