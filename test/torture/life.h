/*
 * life.h: follows each item through its callbacks, and each range that the caller holds.
 */
#ifndef TORTURE_LIFE_H
#define TORTURE_LIFE_H

#include <uma/uma.h>

/* What has been done to an item and not yet undone, in the order of doing. */
enum stage {
	STAGE_INIT = 1,
	STAGE_ZINIT = 2,
	STAGE_CTOR = 4,
	STAGE_HELD = 8,
};

/* The callback this many from now fails; 0 for none. */
extern size_t life_refusal_countdown;

int life_init(void *item, int size, int flags);
void life_fini(void *item, int size);
int life_zinit(void *item, int size, int flags);
void life_zfini(void *item, int size);
int life_ctor(void *item, int size, void *arg, int flags);
void life_dtor(void *item, int size, void *arg);

/* The item must have passed exactly `stages`, and overlap nothing that is held. */
void life_hold(void *item, size_t bytes, unsigned stages);
void life_drop(void *item);
/* Whether every stage of every item has been undone. */
bool life_is_over(void);

#endif
