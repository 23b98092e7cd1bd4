/*
 * scheme_urcu.h: liburcu's membarrier flavour with inlined read sections, for reclaim.c.
 */
#ifndef BENCH_SCHEME_H
#define BENCH_SCHEME_H

#define _LGPL_SOURCE
#include <stdlib.h>
#include <urcu/urcu-memb.h>

#include "worker.h"

typedef void *scheme_t;

struct object {
	char payload;
	struct rcu_head head;
};

ALWAYS_INLINE scheme_t
scheme_open(const struct load *load)
{
	(void)load;
	report_version("liburcu " SCHEME_VERSION);
	/* Starts the thread that frees before this one is pinned, so that it may use any CPU. */
	urcu_memb_get_default_call_rcu_data();
	return NULL;
}

ALWAYS_INLINE scheme_t
scheme_attach(void)
{
	urcu_memb_register_thread();
	return NULL;
}

ALWAYS_INLINE void
scheme_detach(scheme_t scheme)
{
	(void)scheme;
	urcu_memb_unregister_thread();
}

ALWAYS_INLINE void
scheme_enter(scheme_t scheme)
{
	(void)scheme;
	_urcu_memb_read_lock();
}

ALWAYS_INLINE void
scheme_exit(scheme_t scheme)
{
	(void)scheme;
	_urcu_memb_read_unlock();
}

ALWAYS_INLINE void *
scheme_get(scheme_t scheme, size_t size)
{
	(void)scheme;
	return malloc(size);
}

static inline void
object_free(struct rcu_head *head)
{
	free(caa_container_of(head, struct object, head));
}

ALWAYS_INLINE void
scheme_retire(scheme_t scheme, struct object *object)
{
	(void)scheme;
	urcu_memb_call_rcu(&object->head, object_free);
}

#endif
