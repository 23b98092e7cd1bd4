/*
 * path.h: a setting's path, as it stands for one process, wherever that has moved since it began.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "conf/conf.h"

#define PID_MARK "%p"
#define PATH_BYTES (PATH_MAX + CONF_PATH_SIZE)

/* Notes the working directory, if `pattern` is relative and none has been noted. For start-up. */
void path_anchor(const char *pattern);
void path_expand(char path[PATH_BYTES], const char *pattern, pid_t pid);
