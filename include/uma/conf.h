/*
 * conf.h: settings, as "key=value,key=value". The library reads UMA_CONF at first use.
 *
 * Spaces around keys and values do not matter, nor does letter case outside paths. Sizes are
 * binary: 512m, 512Mi, 512MB and "512 MiB" are the same.
 */
#ifndef UMA_CONF_H
#define UMA_CONF_H

#include <uma/cache.h>

#define UMA_CONF_ERROR_SIZE 1024

UMA_BEGIN_API

struct uma_conf_key {
	const char *name;
	const char *valid; /* The values it takes, in words. */
	const char *help;  /* Its meaning and its default. */
	bool startup_only;
};

/*
 * Applies every setting and returns 0, or applies none and returns EINVAL. Then `error`, unless it
 * is NULL, names the first bad setting and what is valid. Policy settings reach only zones created
 * afterwards.
 */
int uma_conf_set(const char *settings, char error[UMA_CONF_ERROR_SIZE]);
/* The same verdict on a value for UMA_CONF, where start-up keys are valid too. Applies nothing. */
int uma_conf_check(const char *settings, char error[UMA_CONF_ERROR_SIZE]);
/* Key number `index`, or NULL past the last. */
const struct uma_conf_key *uma_conf_key_at(size_t index);
const char *uma_version(void);

UMA_END_API

#endif
