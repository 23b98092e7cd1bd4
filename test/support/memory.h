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

#endif
