/*
 * conf.c: the parser of settings. It runs before malloc works and in any locale, so it uses
 * neither <ctype.h> nor strtod().
 */
#include "conf/conf.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/report.h"
#include "conf/conf_keys.h"

#define SEPARATORS ",;\n"
#define LONGEST_QUOTE 80

struct text {
	const char *start;
	size_t length;
};

/* The arguments of a "%.*s" that quotes it. */
#define QUOTE(text) (int)min_size((text).length, LONGEST_QUOTE), (text).start

static bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Folds case, and the hyphens that people type for underscores. */
static char
fold(char c)
{
	if (c == '-')
		return '_';
	return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static struct text
skip(struct text text, size_t count)
{
	return (struct text){ text.start + count, text.length - count };
}

static struct text
trim(struct text text)
{
	static const char padding[] = " \t\r\"'";

	while (text.length > 0 && strchr(padding, text.start[0]) != NULL)
		text = skip(text, 1);
	while (text.length > 0 && strchr(padding, text.start[text.length - 1]) != NULL)
		text.length--;
	return text;
}

/* The position of `text` among `words`, which are "a|b|c", or -1. */
static int
find_word(struct text text, const char *words)
{
	for (int position = 0;; position++) {
		size_t length = strcspn(words, "|"), same = 0;

		while (length == text.length && same < length &&
		    fold(text.start[same]) == fold(words[same]))
			same++;
		if (length == text.length && same == length)
			return position;
		if (words[length] == '\0')
			return -1;
		words += length + 1;
	}
}

/* Digits; with `bytes`, also a fraction and a binary unit. */
static bool
parse_number(struct text text, bool bytes, size_t *value)
{
	enum {
		SPELLINGS = 4,
		MOST_DECIMALS = 1000000
	};
	size_t whole = 0, fraction = 0, scale = 1;

	if (text.length == 0 || !is_digit(text.start[0]))
		return false;
	for (; text.length > 0 && is_digit(text.start[0]); text = skip(text, 1))
		if (ckd_mul(&whole, whole, 10) || ckd_add(&whole, whole, text.start[0] - '0'))
			return false;
	if (bytes && text.length > 0 && text.start[0] == '.')
		for (text = skip(text, 1);
		    text.length > 0 && is_digit(text.start[0]) && scale < MOST_DECIMALS;
		    text = skip(text, 1), scale *= 10)
			fraction = fraction * 10 + (size_t)(text.start[0] - '0');
	int unit =
	    find_word(trim(text), "|b|byte|bytes|k|kb|ki|kib|m|mb|mi|mib|g|gb|gi|gib|t|tb|ti|tib");

	if (unit < 0 || (!bytes && unit != 0) || (unit < SPELLINGS && fraction != 0))
		return false;
	size_t multiplier = (size_t)1 << (unit / SPELLINGS * 10);

	return !ckd_mul(value, whole, multiplier) &&
	    !ckd_add(value, *value, fraction * multiplier / scale);
}

static bool
parse_value(const struct conf_key *key, struct text text, void *field)
{
	const int truth = find_word(text, "off|on|false|true|no|yes|0|1");
	size_t number = 0;
	int word;

	switch (key->type) {
	case CONF_SWITCH:
		if (truth >= 0)
			*(bool *)field = truth % 2 == 1;
		return truth >= 0;
	case CONF_CHOICE:
	case CONF_PRESET:
		if (truth >= 0)
			text =
			    truth % 2 == 1 ? (struct text){ "on", 2 } : (struct text){ "off", 3 };
		word = find_word(text, key->text.valid);
		if (word >= 0)
			*(unsigned *)field = (unsigned)word;
		return word >= 0;
	case CONF_PATH:
		if (text.length == 0 || text.length >= CONF_PATH_SIZE)
			return false;
		memcpy(field, text.start, text.length);
		((char *)field)[text.length] = '\0';
		return true;
	case CONF_BYTES:
	case CONF_COUNT:
		break;
	}
	bool none = key->type == CONF_BYTES && find_word(text, "none") == 0;

	if (!none && (!parse_number(text, key->type == CONF_BYTES, &number) || number > key->most))
		return false;
	/* A size of 0 always means "none". */
	if (number < key->least && (number != 0 || key->type != CONF_BYTES))
		return false;
	*(size_t *)field = number;
	return true;
}

static const struct conf_key *
find_key(struct text name)
{
	const struct conf_key *key;

	for (size_t i = 0; (key = conf_key(i)) != NULL; i++)
		if (find_word(name, key->text.name) == 0)
			break;
	return key;
}

const struct conf_key *
conf_key_named(const char *name)
{
	return find_key((struct text){ name, strlen(name) });
}

/* The name of the key whose value it takes, or "". */
static const char *
leader_of(const struct conf_key *key)
{
	static const char *const groups[][2] = POLICY_FOLLOWERS;
	const struct text name = { key->text.name, strlen(key->text.name) };

	for (size_t i = 0; i < COUNT_OF(groups); i++)
		if (find_word(name, groups[i][1]) >= 0)
			return groups[i][0];
	return "";
}

void
conf_assign(struct conf *target, const struct conf_key *key, const void *value)
{
	const struct conf_key *other;

	for (size_t i = 0; (other = conf_key(i)) != NULL; i++)
		if (other == key || strcmp(leader_of(other), key->text.name) == 0)
			memmove((char *)target + other->offset, value, conf_key_bytes(other));
}

bool
conf_allows(const struct conf_key *key, enum conf_scope scope, char error[UMA_CONF_ERROR_SIZE])
{
	static const char *const places[] = { [CONF_KEG] = "for a zone with slabs of its own",
		[CONF_PROCESS] = "for the process",
		[CONF_PROGRAM] = "in UMA_CONF, or by the program itself",
		[CONF_STARTUP] = "at start-up, in UMA_CONF" };

	if (key->scope > scope)
		(void)snprintf(error, UMA_CONF_ERROR_SIZE, "%s can be set only %s", key->text.name,
		    places[key->scope]);
	return key->scope <= scope;
}

/* All the keys would not fit, so it offers those with the same first letter. */
static void
describe_unknown_key(struct text name, char error[UMA_CONF_ERROR_SIZE])
{
	const char *separator = ", such as ";

	(void)snprintf(error, UMA_CONF_ERROR_SIZE,
	    "unknown key '%.*s'; uma --help lists the valid keys", QUOTE(name));
	for (size_t i = 0; name.length > 0 && conf_key(i) != NULL; i++) {
		const char *valid = conf_key(i)->text.name;
		size_t used = strlen(error);

		if (valid[0] != (name.start[0] | ('a' - 'A')))
			continue;
		(void)snprintf(error + used, UMA_CONF_ERROR_SIZE - used, "%s%s", separator, valid);
		separator = ", ";
	}
}

/* What sets several keys goes first, so that it cannot undo one typed before it. */
enum pass {
	PASS_PRESET,
	PASS_OTHERS,
	PASS_FOLLOWERS,
	PASSES
};

enum on_error {
	STOP_AT_ERROR,
	REPORT_AND_GO_ON,
	GO_ON /* A zone takes the part of a preset that it can. */
};

static bool apply_all(struct conf *target, const char *settings, enum conf_scope scope,
    enum on_error on_error, char error[UMA_CONF_ERROR_SIZE]);

static enum pass
pass_of(const struct conf_key *key)
{
	if (key != NULL && key->type == CONF_PRESET)
		return PASS_PRESET;
	return key != NULL && *leader_of(key) != '\0' ? PASS_FOLLOWERS : PASS_OTHERS;
}

static bool
apply(struct conf *target, struct text setting, enum pass pass, enum conf_scope scope,
    char error[UMA_CONF_ERROR_SIZE])
{
	const char *equals = memchr(setting.start, '=', setting.length);
	size_t name_length = equals != NULL ? (size_t)(equals - setting.start) : setting.length;
	struct text name = trim((struct text){ setting.start, name_length });
	struct text value = trim(skip(setting, name_length + (equals != NULL)));
	const struct conf_key *key = find_key(name);
	char unwanted[UMA_CONF_ERROR_SIZE];
	unsigned preset = 0;

	if (setting.length == 0 || pass != pass_of(key))
		return true;
	if (key == NULL) {
		describe_unknown_key(name, error);
		return false;
	}
	if (!conf_allows(key, scope, error))
		return false;
	void *field = pass == PASS_PRESET ? (void *)&preset : (char *)target + key->offset;

	if (!parse_value(key, value, field)) {
		(void)snprintf(error, UMA_CONF_ERROR_SIZE, "bad value '%.*s' for %s; valid: %s",
		    QUOTE(value), key->text.name, key->text.valid);
		return false;
	}
	if (pass == PASS_PRESET) {
		apply_all(target, conf_presets[0], scope, GO_ON, unwanted);
		apply_all(target, preset != 0 ? conf_presets[preset] : "", scope, GO_ON, unwanted);
	} else if (key->type != CONF_CHOICE && key->type != CONF_PATH) {
		conf_assign(target, key, field);
	}
	return true;
}

static bool
apply_all(struct conf *target, const char *settings, enum conf_scope scope, enum on_error on_error,
    char error[UMA_CONF_ERROR_SIZE])
{
	for (enum pass pass = 0; pass < PASSES; pass++) {
		for (const char *next = settings; next != NULL && *next != '\0';) {
			struct text setting = { next, strcspn(next, SEPARATORS) };

			next += setting.length + (next[setting.length] != '\0');
			if (apply(target, trim(setting), pass, scope, error))
				continue;
			if (on_error == STOP_AT_ERROR)
				return false;
			if (on_error == REPORT_AND_GO_ON)
				report("uma: UMA_CONF: %s", error);
		}
	}
	return true;
}

bool
conf_parse(struct conf *target, const char *settings, enum conf_scope scope,
    char error[UMA_CONF_ERROR_SIZE])
{
	char unwanted[UMA_CONF_ERROR_SIZE];

	return apply_all(target, settings, scope, STOP_AT_ERROR, error != NULL ? error : unwanted);
}

void
conf_load(void)
{
	char error[UMA_CONF_ERROR_SIZE];

	apply_all(&conf, secure_getenv("UMA_CONF"), CONF_STARTUP, REPORT_AND_GO_ON, error);
}
