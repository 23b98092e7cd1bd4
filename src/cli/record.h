/*
 * record.h: `uma run --record`.
 */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

/* Leaves `path` empty, for the program to claim, and names it in the environment. Or exits. */
void record_prepare(const char *path);

#endif
