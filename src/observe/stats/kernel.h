/*
 * kernel.h: the kernel's count of a process's memory, to stand beside the heap's own.
 */
#pragma once

#include <uma/stats.h>

#include "os/textfile.h"

/* From the text of /proc/PID/status. False if it has no figures, as for a thread that has ended. */
bool kernel_parse_status(const char *status, struct uma_heap_stats *heap);
/* Opens a file. The figures stay 0 without /proc. */
void kernel_read_own(struct textfile *scratch, struct uma_heap_stats *heap);
