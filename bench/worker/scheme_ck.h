/*
 * scheme_ck.h: Concurrency Kit's epochs, for reclaim.c.
 */
#ifndef BENCH_SCHEME_H
#define BENCH_SCHEME_H

#include <ck_epoch.h>
#include <stdlib.h>

#include "worker.h"

#define RETIRES_PER_POLL 256

typedef struct scheme {
	ck_epoch_record_t record;
	size_t retired;
} *scheme_t;

struct object {
	char payload;
	ck_epoch_entry_t entry;
};

static ck_epoch_t the_epoch;

ALWAYS_INLINE scheme_t
scheme_open(const struct load *load)
{
	(void)load;
	report_version("Concurrency Kit " SCHEME_VERSION);
	ck_epoch_init(&the_epoch);
	return NULL;
}

ALWAYS_INLINE scheme_t
scheme_attach(void)
{
	scheme_t scheme = scratch(1, sizeof(*scheme));

	ck_epoch_register(&the_epoch, &scheme->record, NULL);
	return scheme;
}

ALWAYS_INLINE void
scheme_detach(scheme_t scheme)
{
	ck_epoch_barrier(&scheme->record);
	ck_epoch_unregister(&scheme->record);
}

ALWAYS_INLINE void
scheme_enter(scheme_t scheme)
{
	ck_epoch_begin(&scheme->record, NULL);
}

ALWAYS_INLINE void
scheme_exit(scheme_t scheme)
{
	ck_epoch_end(&scheme->record, NULL);
}

ALWAYS_INLINE void *
scheme_get(scheme_t scheme, size_t size)
{
	(void)scheme;
	return malloc(size);
}

static inline void
object_free(ck_epoch_entry_t *entry)
{
	free((char *)entry - offsetof(struct object, entry));
}

ALWAYS_INLINE void
scheme_retire(scheme_t scheme, struct object *object)
{
	ck_epoch_call(&scheme->record, &object->entry, object_free);
	if (++scheme->retired % RETIRES_PER_POLL == 0)
		ck_epoch_poll(&scheme->record);
}

#endif
