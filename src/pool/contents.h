/*
 * contents.h: clearing and copying blocks without making their untouched pages resident.
 */
#ifndef UMA_POOL_CONTENTS_H
#define UMA_POOL_CONTENTS_H

#include "base/base.h"

/* Whole pages of a block of the pool. */
void contents_clear(struct range pages);
void contents_copy(char *to, const char *from, size_t bytes);

#endif
