/*
 * symbols.h: from return addresses to functions, files and lines.
 */
#ifndef CLI_PROFILE_SYMBOLS_H
#define CLI_PROFILE_SYMBOLS_H

#include "heap.h"

/*
 * Sets every stack's frames, leaving out the allocator's. A zone or a malloc type is the innermost,
 * in brackets. Their text is fit for a terminal, and they last until exit.
 */
void symbols_resolve(struct heap *heap, const struct target *target);

#endif
