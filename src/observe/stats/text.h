/*
 * text.h: names and numbers, made fit to show.
 */
#pragma once

#include "base/report.h"

/* Returned by value, so that a call can stand among printf's arguments. */
struct text {
	char chars[NAME_SIZE];
};

/* The start of `name`, with '?' for each byte that is not part of valid UTF-8. */
struct text text_as_utf8(const char *name);
/* And for each byte of a control character. */
struct text text_for_terminal(const char *name);
/* In up to `digits` digits, which is at least 3, and a suffix such as K. `base` is 1000 or 1024. */
struct text text_scaled(uint64_t number, unsigned base, unsigned digits);
