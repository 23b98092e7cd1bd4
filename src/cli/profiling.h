/*
 * profiling.h: `uma run --profile`.
 */
#ifndef CLI_PROFILING_H
#define CLI_PROFILING_H

/* Empties or makes the file, and has this process write its profile there. Exits if it cannot. */
void profiling_prepare(const char *path);

#endif
