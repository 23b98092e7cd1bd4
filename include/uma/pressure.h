/*
 * pressure.h: low-memory callbacks, and pressure that the program reports itself.
 */
#ifndef UMA_PRESSURE_H
#define UMA_PRESSURE_H

#include <uma/cache.h>

UMA_BEGIN_API

enum uma_pressure {
	UMA_PRESSURE_NONE,
	UMA_PRESSURE_LOW,      /* Trim, and shrink buckets by one. */
	UMA_PRESSURE_HIGH,     /* Run the callbacks, halve buckets, drain the bucket caches. */
	UMA_PRESSURE_CRITICAL, /* Also purge every CPU's caches. */
};

/*
 * Runs with no allocator lock held, and may free and allocate. It may run inside any allocation on
 * any thread, so it must not wait for a lock that the program holds while allocating: try it.
 */
typedef void (*uma_lowmem_fn)(void *arg, enum uma_pressure level);

#define UMA_LOWMEM_MAX 64

/* Returns 0, or ENOSPC with UMA_LOWMEM_MAX registered. */
int uma_lowmem_register(uma_lowmem_fn callback, void *arg);
/* Returns 0 once no other thread is running it, or ENOENT. */
int uma_lowmem_unregister(uma_lowmem_fn callback, void *arg);

/* The level that the allocator last found. */
enum uma_pressure uma_pressure_level(void);
/* Takes the steps of `level` once, now, as far as each zone's policy allows. */
void uma_pressure_apply(enum uma_pressure level);
/* FreeBSD's bucketdisable: no new bucket is made, and existing ones keep circulating. */
void uma_set_bucketdisable(bool disable);

UMA_END_API

#endif
