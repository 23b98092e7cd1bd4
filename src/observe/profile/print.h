/*
 * print.h: a profile as text. It is gperftools' heap format, which pprof and jeprof read, with
 * what that lacks in comments. Later versions may add comments that start with other words.
 *
 *   heap profile: LIVE_COUNT: LIVE_BYTES [TOTAL_COUNT: TOTAL_BYTES] @ heapprofile
 *   #libuma VERSION
 *   #sampled STARTED_UNIX_MS NOW_UNIX_MS IS_ON DROPPED_SAMPLES
 *   #site LIVE_VARIANCE OWNER                            for each site, these two lines
 *   LIVE_COUNT: LIVE_BYTES [TOTAL_COUNT: TOTAL_BYTES] @ RETURN_ADDRESS...
 *   MAPPED_LIBRARIES:
 *   the lines of /proc/PID/maps that name a file
 *   #build-id ADDRESS HEX                                for each loaded object that has one
 *   #end
 */
#pragma once

#include <stdio.h>

#include "observe/profile/sites.h"

#define PROFILE_VERSION 1
#define PROFILE_MAGIC "heap profile:"
#define PROFILE_MAPS "MAPPED_LIBRARIES:"
#define PROFILE_END "#end"
/* The file to write at exit, and the one process that adds no ".PID" to that name. */
#define PROFILE_VARIABLE "UMA_PROFILE"
#define PROFILE_PID_VARIABLE "UMA_PROFILE_PID"

/* All but the last two kinds of line. The arguments may be copies, as for sites_visit(). */
bool profile_print_sites(
    FILE *stream, const struct profile *state, const struct sites *sites, size_t bytes, FILE *maps);
/* As uma_profile_print() and uma_profile_write(). */
int profile_print(FILE *stream);
int profile_write(const char *path);

/* file.c: as the library is loaded, and at exit. */
void profile_file_start(void);
void profile_file_finish(void);
