/*
 * scheme_smr.h: an SMR zone, for reclaim.c.
 */
#ifndef BENCH_SCHEME_H
#define BENCH_SCHEME_H

#include <uma/smr.h>

#include "worker.h"

/* A thread's handle on the scheme: the context itself, as ck_epoch's is its record. */
typedef smr_t scheme_t;

static uma_zone_t zone;

ALWAYS_INLINE scheme_t
scheme_open(const struct load *load)
{
	zone =
	    uma_zcreate("bench", load->size, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, UMA_ZONE_SMR);
	return uma_zone_get_smr(zone);
}

ALWAYS_INLINE scheme_t
scheme_attach(void)
{
	return uma_zone_get_smr(zone);
}

ALWAYS_INLINE void
scheme_detach(scheme_t scheme)
{
	(void)scheme;
}

ALWAYS_INLINE void
scheme_enter(scheme_t scheme)
{
	smr_enter(scheme);
}

ALWAYS_INLINE void
scheme_exit(scheme_t scheme)
{
	smr_exit(scheme);
}

ALWAYS_INLINE void *
scheme_get(scheme_t scheme, size_t size)
{
	(void)scheme, (void)size;
	return uma_zalloc_smr(zone, M_NOWAIT);
}

ALWAYS_INLINE void
scheme_retire(scheme_t scheme, void *object)
{
	(void)scheme;
	uma_zfree_smr(zone, object);
}

#endif
