/*
 * memory.h: what the kernel says of this process's memory. Nothing here allocates.
 */
#ifndef SUPPORT_MEMORY_H
#define SUPPORT_MEMORY_H

#include <stddef.h>

/* Set by the build under ThreadSanitizer and AddressSanitizer, whose shadow swells these figures.
 */
#ifndef SANITIZER_HAS_SHADOW
#define SANITIZER_HAS_SHADOW 0
#endif

size_t rss_bytes(void);
size_t address_space_bytes(void);

/* The path of /proc/self/`file`. $TEST_PROC stands in for a /proc that is hidden. */
#define PROC_PATH_SIZE 512
#define proc_self(file) proc_self_in((char[PROC_PATH_SIZE]){ 0 }, file)
const char *proc_self_in(char path[PROC_PATH_SIZE], const char *file);

#endif
