/*
 * validate.h: checks the invariants of the pool, the kegs and the caches.
 */
#ifndef TORTURE_VALIDATE_H
#define TORTURE_VALIDATE_H

#include <stddef.h>

/*
 * Ends the process at the first broken one. No other thread may be in the allocator. Returns the
 * bytes in use that no keg owns: large blocks, and slabs that outlived their zone.
 */
size_t heap_validate(void);

#endif
