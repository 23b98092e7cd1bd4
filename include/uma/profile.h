/*
 * profile.h: the stacks that hold the process's memory, estimated from a sample of its allocations.
 *
 * Sampling starts with the setting profile=on, in UMA_CONF or through uma_conf_set(). After
 * profile=off no more samples are taken, and those that were still leave the profile when freed.
 *
 * A profile is text with addresses and no names. `uma profile FILE`, pprof and jeprof read it.
 */
#ifndef UMA_PROFILE_H
#define UMA_PROFILE_H

#include <stdio.h>
#include <uma/cache.h>

UMA_BEGIN_API

/*
 * Both return 0, ENODATA if sampling has never been on, or the errno of a failure to write. Other
 * threads go on meanwhile. They use stdio and the loader, so they are not for signal handlers.
 */
int uma_profile_print(FILE *stream);
int uma_profile_write(const char *path);

UMA_END_API

#endif
