/*
 * zones.h: a plan's calls on zones. zones_real.c makes them on libuma, and zones_malloc.c on any
 * malloc.
 */
#ifndef REPLAY_ZONES_H
#define REPLAY_ZONES_H

#include "plan.h"

void zones_open(const struct plan_zone *zones, size_t count);
/* Makes a step of the kind TRACE_ZCREATE or TRACE_ZCALL. No other step may overlap. */
void zones_call(const struct step *step);
void *zones_alloc(uint32_t zone, int flags);
void zones_free(uint32_t zone, void *item);

/* Only in zones_real.c. NULL unless the zone exists now. */
struct uma_zone *zones_handle(uint32_t zone);

#endif
