/*
 * file.h: stats_file. Its start and finish do nothing unless it is set.
 */
#pragma once

#include <stdint.h>

/* The clock of a file's `unix_time_ms`. */
uint64_t stats_unix_time_ms(void);
void stats_file_start(void);
void stats_file_finish(void);
