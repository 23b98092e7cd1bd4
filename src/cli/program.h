/*
 * program.h: foresees whether a program will start, and the loader honour LD_PRELOAD for it.
 */
#ifndef CLI_PROGRAM_H
#define CLI_PROGRAM_H

#include <stdbool.h>

/* In both, `name` is as execvp() takes it. */
bool program_is_runnable(const char *name);
/* Says nothing of a program that cannot be found or read. */
void program_warn_unless_preloadable(const char *name);

#endif
