/*
 * report_file.h: the library's messages in a file, for a process with no stderr.
 */
#pragma once

/* Call at start-up, once or more. It complains on stderr if the file could not be written. */
void report_file_start(void);
