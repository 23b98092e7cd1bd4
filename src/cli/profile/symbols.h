/*
 * symbols.h: from return addresses to functions, files and lines.
 */
#pragma once

#include "heap.h"

/*
 * Sets every stack's frames, from its innermost `most_calls` that are not the allocator's, with all
 * that was inlined there. A zone or a malloc type is the innermost,
 * in brackets. Their text is fit for a terminal, and they last until exit.
 */
void symbols_resolve(struct heap *heap, const struct target *target, size_t most_calls);
