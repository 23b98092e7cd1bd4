#ifndef PROGRAMS_LATE_LOCK_H
#define PROGRAMS_LATE_LOCK_H

#include <stdatomic.h>

/* How often a call has taken the lock in order to allocate. */
extern atomic_uint late_lock_entries;

#endif
