/*
 * scheme_smr.h: an SMR zone, for reclaim.c.
 */
#ifndef BENCH_SCHEME_H
#define BENCH_SCHEME_H

#include <uma/smr.h>

#include "worker.h"

/* A thread's handle on the scheme. */
typedef struct scheme {
	uma_zone_t zone;
	smr_t smr;
} * scheme_t;

static struct scheme the_scheme;

ALWAYS_INLINE scheme_t
scheme_open(const struct load *load)
{
	the_scheme.zone =
	    uma_zcreate("bench", load->size, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, UMA_ZONE_SMR);
	the_scheme.smr = uma_zone_get_smr(the_scheme.zone);
	return &the_scheme;
}

ALWAYS_INLINE scheme_t
scheme_attach(void)
{
	return &the_scheme;
}

ALWAYS_INLINE void
scheme_detach(scheme_t scheme)
{
	(void)scheme;
}

ALWAYS_INLINE void
scheme_enter(scheme_t scheme)
{
	smr_enter(scheme->smr);
}

ALWAYS_INLINE void
scheme_exit(scheme_t scheme)
{
	smr_exit(scheme->smr);
}

ALWAYS_INLINE void *
scheme_get(scheme_t scheme, size_t size)
{
	(void)size;
	return uma_zalloc_smr(scheme->zone, M_NOWAIT);
}

ALWAYS_INLINE void
scheme_retire(scheme_t scheme, void *object)
{
	uma_zfree_smr(scheme->zone, object);
}

#endif
