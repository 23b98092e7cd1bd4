/*
 * report.h: one line on stderr or in the report_file, without allocating.
 */
#pragma once

#include "base/base.h"

#define NAME_SIZE 64

/* Control characters in the result are replaced, since names are users' text. */
COLD void report(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The same after "uma: ", and then abort(). */
#define panic(...) (report("uma: " __VA_ARGS__), panic_abort())
[[noreturn]] COLD void panic_abort(void);

#ifdef NDEBUG
#define CHECKED_BUILD false
#else
#define CHECKED_BUILD true
#endif
/* libc's assert() allocates as it fails, and here a lock may be held. */
#define ASSERT(condition) \
	(CHECKED_BUILD && !(condition) ? panic("%s: not %s", __func__, #condition) : (void)0)

enum utf8_controls {
	UTF8_KEEP_CONTROLS,
	UTF8_HIDE_CONTROLS /* For a terminal, which they would steer. */
};

/* Puts a question mark in place of each byte that is not part of a valid, allowed character. */
void utf8_clean(char *text, enum utf8_controls controls);

/* Copies as much of `name` as fits without cutting a UTF-8 character. NULL is allowed. */
void name_copy(char copy[NAME_SIZE], const char *name);
