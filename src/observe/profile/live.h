/*
 * live.h: the samples that have not been freed, by address and owner. No call takes a lock.
 */
#pragma once

#include "observe/profile/sites.h"

/* False if there is no address space. */
bool live_start(void);
/* `owner` is a zone's slot, or SLOT_NONE. Only whoever holds the memory may make these calls. */
bool live_add(const void *address, unsigned owner, const struct sample *sample);
bool live_take(const void *address, unsigned owner, struct sample *sample);
/* Counts all of a zone's as freed. */
void live_drop_owner(unsigned owner);
