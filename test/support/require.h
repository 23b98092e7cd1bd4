/*
 * require.h: an assertion for children, threads and programs, where cmocka's cannot be used.
 */
#ifndef SUPPORT_REQUIRE_H
#define SUPPORT_REQUIRE_H

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : require_failed(__FILE__, __LINE__, #condition))

/*
 * qemu-user ignores limits and most advice on memory, adds its own memory and a thread to what
 * /proc shows, and gives mincore() in the host's pages. A child that is forked while another thread
 * runs may inherit one of qemu's own locks, held.
 */
#define IS_EMULATED() (getenv("TEST_EMULATED") != NULL)

/* Exits rather than aborts, so that it cannot pass for an abort that a test expects. */
[[noreturn]] static inline void
require_failed(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
	_Exit(EXIT_FAILURE);
}

#endif
