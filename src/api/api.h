/*
 * api.h: checks that the public calls share.
 */
#pragma once

#include "cache/cache.h"

/* Aborts, naming `who`, unless these are valid allocation flags. */
void api_check_flags_slow(const char *who, int flags);

static inline void
api_check_flags(const char *who, int flags)
{
	if (unlikely(!UMA_FLAGS_ARE_PLAIN(flags & ~M_ZERO)))
		api_check_flags_slow(who, flags);
}

/* Aborts, naming the zone, the call and `fault`, unless `ok`. */
static inline void
api_require(const struct uma_zone *zone, const char *call, bool ok, const char *fault)
{
	if (unlikely(!ok))
		panic("zone %s: %s: %s", zone->name, call, fault);
}

/* Carries out what `uma set` and `uma trim` have asked for. The thread is paused. */
void api_take_orders(void);

#define REQUIRE(zone, ok, fault) api_require(zone, __func__, ok, fault)
