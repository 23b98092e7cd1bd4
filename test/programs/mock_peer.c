/*
 * mock_peer.c: an allocator that, like recent mimalloc, also defines libc's calls that allocate.
 * Nothing may reach it, not even a constructor that makes the process's first allocation.
 */
#include "support/require.h"

#include <string.h>

#define UNREACHED(declaration) \
	declaration            \
	{                      \
		_Exit(3);      \
	}

#ifndef MOCK_PEER_USER
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
UNREACHED(void *malloc(size_t size))
UNREACHED(void free(void *block))
UNREACHED(char *strdup(const char *text))
UNREACHED(char *strndup(const char *text, size_t most))
UNREACHED(char *realpath(const char *path, char *resolved))
/* NOLINTEND(misc-unused-parameters) */
#else
static void __attribute__((constructor))
on_load(void)
{
	char *texts[] = { strdup("/"), strndup("/tmp", 1), realpath("/.", NULL) };

	for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); i++) {
		REQUIRE(texts[i] != NULL && strcmp(texts[i], "/") == 0);
		free(texts[i]);
	}
}
#endif
