/*
 * length.h: how long a torture test runs.
 */
#ifndef TORTURE_LENGTH_H
#define TORTURE_LENGTH_H

#include <stdlib.h>

/* `usual` steps, times UMA_TEST_LENGTH if that is set. */
static inline size_t
test_length(size_t usual)
{
	const char *factor = getenv("UMA_TEST_LENGTH");

	return factor == NULL ? usual : (size_t)((double)usual * strtod(factor, NULL));
}

#endif
