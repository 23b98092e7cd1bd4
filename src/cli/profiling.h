/*
 * profiling.h: `uma run --profile`.
 */
#pragma once

/* Empties or makes the file, and has this process write its profile there. Exits if it cannot. */
void profiling_prepare(const char *path);
