/*
 * record.h: `uma run --record`.
 */
#pragma once

/* Leaves `path` empty, for the program to claim, and names it in the environment. Or exits. */
void record_prepare(const char *path);
