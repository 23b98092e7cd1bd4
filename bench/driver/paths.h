/*
 * paths.h: where the files that uma-bench runs are.
 */
#ifndef BENCH_PATHS_H
#define BENCH_PATHS_H

/* The path of a file that is built for uma-bench, whether or not it exists. */
const char *helper_path(const char *name);
/* The path of an installed program, or NULL. */
const char *program_path(const char *name);

#endif
