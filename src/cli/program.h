/*
 * program.h: foresees whether the loader will honour LD_PRELOAD for a program.
 */
#ifndef CLI_PROGRAM_H
#define CLI_PROGRAM_H

/* `name` is as execvp() takes it. Says nothing of a program that cannot be found or read. */
void program_warn_unless_preloadable(const char *name);

#endif
