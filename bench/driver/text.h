/*
 * text.h: strings and memory for the driver, which ends with a message if it runs out.
 */
#ifndef BENCH_TEXT_H
#define BENCH_TEXT_H

#include <stddef.h>

#define EXIT_USAGE 2

/* Returns `memory` unless it is NULL. */
void *must(void *memory) __attribute__((returns_nonnull));
/* The string lasts as long as the process: a run makes a few for each measurement. */
const char *format(const char *pattern, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
/* Both, with the separator between them; only `last` if `first` is NULL. */
const char *joined(const char *first, const char *separator, const char *last);
/* Three significant digits or more, and no exponent. */
const char *format_number(double number);

#endif
