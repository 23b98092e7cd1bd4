/*
 * report_file.h: the library's messages in a file, for a process with no stderr.
 */
#ifndef UMA_OBSERVE_REPORT_FILE_H
#define UMA_OBSERVE_REPORT_FILE_H

/* Call at start-up, once or more. It complains on stderr if the file could not be written. */
void report_file_start(void);

#endif
