/*
 * saved.h: a snapshot from the bytes of a stats_file, which may be anything at all.
 */
#ifndef CLI_SAVED_H
#define CLI_SAVED_H

#include "remote.h"
#include "stats/file.h"

#define SAVED_MOST_BYTES (256 * MIB)

/* Whether a file of `bytes` could begin with this header. */
enum verdict saved_judge_header(const struct stats_file_header *header, uint64_t bytes);
/* `header` begins `bytes` of writable memory, and the snapshot points into them. */
enum verdict saved_decode(
    struct stats_file_header *header, size_t bytes, struct uma_snapshot *snapshot);

#endif
