/*
 * touched.h: how much of a range the program has touched.
 */
#ifndef UMA_OS_TOUCHED_H
#define UMA_OS_TOUCHED_H

#include "os/os.h"

#define OS_TOUCHED_ALL 32u

/* An estimate from 0 to OS_TOUCHED_ALL, good once for a range of small pages. 0 if unknown. */
unsigned os_touched_share(struct range range);
/* False only if no page of the range, which has at most OS_RESIDENT_BYTES, is resident. */
#define OS_RESIDENT_BYTES (2 * MIB)
bool os_may_be_resident(void *base, size_t bytes);

#endif
