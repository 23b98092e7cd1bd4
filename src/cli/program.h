/*
 * program.h: foresees whether a program will start, and the loader honour LD_PRELOAD for it.
 */
#pragma once

/* The file that execvp() would run, or NULL. The caller frees it. */
char *program_find(const char *name);
/* Says nothing of a program that cannot be read. */
void program_warn_unless_preloadable(const char *found);
