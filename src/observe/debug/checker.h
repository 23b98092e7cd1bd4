/*
 * checker.h: tells AddressSanitizer, LeakSanitizer or Valgrind's memcheck what the program may
 * touch. The ordinary build finds them at run time.
 */
#pragma once

#include "base/base.h"

enum checker {
	CHECKER_NONE,
	CHECKER_SANITIZER,
	CHECKER_MEMCHECK
};

enum checker checker_find(void);
/* After each of AddressSanitizer's reports, `describe` is called with its address. */
void checker_add_to_reports(void (*describe)(const char *address));

void checker_hide(const void *base, size_t bytes);
/* The bytes may be used, and count as initialised. */
void checker_show(const void *base, size_t bytes);
/* The bytes may be used, once they are written. */
void checker_show_unset(const void *base, size_t bytes);
/* A block for memcheck to name in its reports, and to count as a leak. */
void checker_begin_block(const void *base, size_t bytes);
void checker_resize_block(const char *base, size_t old_bytes, size_t bytes, size_t capacity);
void checker_end_block(const void *base);
/* Pointers stored in this memory of the pool keep malloc's blocks from counting as leaks. */
void checker_add_roots(const void *base, size_t bytes);
