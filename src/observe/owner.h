/*
 * owner.h: whether the process that wrote a file still has it.
 *
 * A writer keeps no descriptor, only a mapping, which also keeps its flock(). On overlayfs the lock
 * ends with the descriptor, so whoever gets the lock must still look for the mapping.
 */
#pragma once

#include <sys/types.h>

#include "os/textfile.h"

/* `fd` is open on `path`. It may change errno, and does not allocate: `scratch` is its buffer. */
bool owner_has_file(pid_t owner, int fd, const char *path, struct textfile *scratch);
