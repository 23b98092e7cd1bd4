/*
 * advice.h: the program's advice on a block ends with the block.
 */
#ifndef UMA_POOL_ADVICE_H
#define UMA_POOL_ADVICE_H

#include "os/advice.h"

/* Called before the advice is given, for any addresses. It takes no lock. */
void advice_note(uintptr_t start, size_t bytes, int advice);
/* Called as pages are freed, under their arena's lock. */
void advice_undo(struct range pages);

#endif
