/*
 * lazy.h: free pages that stay, unless the kernel needs them.
 */
#ifndef UMA_POOL_LAZY_H
#define UMA_POOL_LAZY_H

#include "base/base.h"

/* Makes `bytes` more of the dirty pages lazy. Where the kernel refuses, they are purged. */
void lazy_give_up(size_t bytes);

#endif
