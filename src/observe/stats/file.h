/*
 * file.h: stats_file. Its start and finish do nothing unless it is set.
 */
#ifndef UMA_STATS_FILE_H
#define UMA_STATS_FILE_H

#include <stdint.h>

/* The clock of a file's `unix_time_ms`. */
uint64_t stats_unix_time_ms(void);
void stats_file_start(void);
void stats_file_finish(void);

#endif
