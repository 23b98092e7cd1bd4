/*
 * proc.h: what the kernel says of this process.
 */
#ifndef SUPPORT_PROC_H
#define SUPPORT_PROC_H

#include <stddef.h>

/* Set by the build under the sanitizers whose shadow memory swells these figures. */
#ifndef SANITIZER_HAS_SHADOW
#define SANITIZER_HAS_SHADOW 0
#endif
/* Under any, whose runtime brings libstdc++ and its allocations. */
#ifndef HAS_SANITIZER
#define HAS_SANITIZER 0
#endif

/* These do not allocate. */
size_t rss_bytes(void);
size_t address_space_bytes(void);
size_t data_bytes(void);
size_t peak_rss_bytes(void);
/* Given up with MADV_FREE. */
size_t lazy_bytes(void);

/* The bytes of the mappings with `flag`, such as " hg"; if `address` is not NULL, of its alone. */
size_t flagged_bytes(const char *flag, const void *address);
/* In the directory "fd" or "task". */
size_t count_entries(const char *directory);

/* The path of /proc/self/`file`. $TEST_PROC stands in for a /proc that is hidden. */
#define PROC_PATH_SIZE 512
#define proc_self(file) proc_self_in((char[PROC_PATH_SIZE]){}, file)
const char *proc_self_in(char path[PROC_PATH_SIZE], const char *file);

#endif
