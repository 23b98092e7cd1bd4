/*
 * executable.h: what the first bytes of a file tell the kernel about how to start it.
 */
#pragma once

#include <limits.h>
#include <stdint.h>

enum executable_kind {
	EXECUTABLE_UNKNOWN, /* Unreadable, damaged, or of another format. */
	EXECUTABLE_SCRIPT,
	EXECUTABLE_ELF,
	EXECUTABLE_ELF32,
};

struct executable {
	enum executable_kind kind;
	uint16_t machine;           /* ELF only. */
	char interpreter[PATH_MAX]; /* After "#!", or an ELF file's loader; empty if static. */
	char argument[PATH_MAX];    /* The first word after a script's interpreter. */
};

void executable_read(const char *path, struct executable *executable);
/* Words for the allocator that is linked into a 64-bit ELF file, or NULL if none is seen. */
const char *executable_allocator(const char *path);
/* The real path of this command, which the caller frees. */
char *executable_self(void);
