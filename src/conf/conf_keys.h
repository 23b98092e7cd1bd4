/*
 * conf_keys.h: the table of settings, which the parser and --help both read.
 */
#ifndef UMA_CONF_CONF_KEYS_H
#define UMA_CONF_CONF_KEYS_H

#include "conf/conf.h"

enum conf_type {
	CONF_SWITCH, /* bool */
	CONF_BYTES,  /* size_t */
	CONF_COUNT,  /* size_t */
	CONF_CHOICE, /* unsigned: the position of the word in `valid`, which is "a|b|c" */
	CONF_PATH,   /* char[CONF_PATH_SIZE] */
};

struct conf_key {
	struct uma_conf_key text;
	enum conf_type type;
	size_t offset;
	size_t least, most;
};

/* NULL past the last. */
const struct conf_key *conf_key(size_t index);
const struct uma_policy *conf_preset_policy(enum conf_preset preset);

#endif
