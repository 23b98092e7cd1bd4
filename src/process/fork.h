/*
 * fork.h: for calls in which libc allocates under a lock that fork takes after the handlers.
 */
#pragma once

#include "base/base.h"

UMA_BEGIN_API
/*
 * Between these, which nest, another thread's fork waits before it takes any lock of the heap's.
 * The first also sees that the heap's fork handlers are registered. Exported, so that libc's names
 * reach the copy of the library that is in use.
 */
void uma_process_hold_forks(void);
void uma_process_allow_forks(void);
UMA_END_API
