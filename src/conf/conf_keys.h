/*
 * conf_keys.h: the table of settings, which the parser and --help both read.
 */
#pragma once

#include "conf/conf.h"

enum conf_type {
	CONF_SWITCH, /* bool */
	CONF_BYTES,  /* size_t */
	CONF_COUNT,  /* size_t */
	CONF_CHOICE, /* unsigned: the position of the word in `valid`, which is "a|b|c" */
	CONF_PATH,   /* char[CONF_PATH_SIZE] */
	CONF_PRESET, /* A choice that stands for a list of settings. */
};

struct conf_key {
	struct uma_conf_key text;
	enum conf_scope scope;
	enum conf_type type;
	size_t offset;
	size_t least, most;
};

/* NULL past the last. */
const struct conf_key *conf_key(size_t index);
/* In the order of the words that the key `policy` takes. Each is applied after the first. */
extern HIDDEN const char *const conf_presets[];

const struct conf_key *conf_key_named(const char *name);
/* If not, `error` says why. */
bool conf_allows(
    const struct conf_key *key, enum conf_scope scope, char error[UMA_CONF_ERROR_SIZE]);
/* Sets the key's field, and those of the keys that follow it. */
void conf_assign(struct conf *target, const struct conf_key *key, const void *value);

/* Of a policy key's field. */
static inline size_t
conf_key_bytes(const struct conf_key *key)
{
	return key->type == CONF_SWITCH ? sizeof(bool) : sizeof(size_t);
}
