/*
 * planted.h: what the programs with planted leaks share, in C and in C++.
 */
#ifndef PROFILE_PLANTED_H
#define PROFILE_PLANTED_H

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* A function that keeps its own frame and name. */
#ifdef __clang__
#define SITE static __attribute__((noinline))
#else
#define SITE static __attribute__((noipa))
#endif

/* Keeps the compiler from dropping an allocation, or from making it a tail call. */
#define KEPT(allocation)                                    \
	__extension__({                                     \
		void *volatile kept = (void *)(allocation); \
		kept;                                       \
	})

static inline void
plant(const char *function, size_t bytes)
{
	const int fd = open("planted", O_WRONLY | O_CREAT | O_APPEND, 0666);

	if (fd < 0 || dprintf(fd, "%zu %s\n", bytes, function) < 0)
		abort();
	close(fd);
}

static inline void
say_so(void)
{
	if (write(STDOUT_FILENO, "\n", 1) != 1)
		abort();
}

#endif
