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
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, text.start[0] - '0', &whole))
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

	return !__builtin_mul_overflow(whole, multiplier, value) &&
	    !__builtin_add_overflow(*value, fraction * multiplier / scale, value);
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

static void
describe_unknown_key(struct text name, char error[UMA_CONF_ERROR_SIZE])
{
	(void)snprintf(error, UMA_CONF_ERROR_SIZE, "unknown key '%.*s'; valid keys:", QUOTE(name));
	for (size_t i = 0; conf_key(i) != NULL; i++) {
		size_t used = strlen(error);

		(void)snprintf(
		    error + used, UMA_CONF_ERROR_SIZE - used, " %s", conf_key(i)->text.name);
	}
}

/* The preset goes in a pass of its own, so that it cannot undo a key typed before it. */
enum pass {
	PASS_PRESET,
	PASS_OTHERS,
	PASSES
};

static bool
apply(struct conf *target, struct text setting, enum pass pass, enum conf_time time,
    char error[UMA_CONF_ERROR_SIZE])
{
	const char *equals = memchr(setting.start, '=', setting.length);
	size_t name_length = equals != NULL ? (size_t)(equals - setting.start) : setting.length;
	struct text name = trim((struct text){ setting.start, name_length });
	struct text value = trim(skip(setting, name_length + (equals != NULL)));
	const struct conf_key *key = find_key(name);
	bool is_preset = key != NULL && key->offset == offsetof(struct conf, preset);

	if (setting.length == 0 || is_preset != (pass == PASS_PRESET))
		return true;
	if (key == NULL) {
		describe_unknown_key(name, error);
		return false;
	}
	if (key->text.startup_only && time != CONF_STARTUP) {
		(void)snprintf(error, UMA_CONF_ERROR_SIZE,
		    "%s can be set only at start-up, in UMA_CONF", key->text.name);
		return false;
	}
	if (!parse_value(key, value, (char *)target + key->offset)) {
		(void)snprintf(error, UMA_CONF_ERROR_SIZE, "bad value '%.*s' for %s; valid: %s",
		    QUOTE(value), key->text.name, key->text.valid);
		return false;
	}
	if (is_preset)
		target->policy = *conf_preset_policy((enum conf_preset)target->preset);
	return true;
}

enum on_error {
	STOP_AT_ERROR,
	REPORT_AND_GO_ON
};

static bool
apply_all(struct conf *target, const char *settings, enum conf_time time, enum on_error on_error,
    char error[UMA_CONF_ERROR_SIZE])
{
	for (enum pass pass = 0; pass < PASSES; pass++) {
		for (const char *next = settings; next != NULL && *next != '\0';) {
			struct text setting = { next, strcspn(next, SEPARATORS) };

			next += setting.length + (next[setting.length] != '\0');
			if (apply(target, trim(setting), pass, time, error))
				continue;
			if (on_error == STOP_AT_ERROR)
				return false;
			report("uma: UMA_CONF: %s", error);
		}
	}
	return true;
}

bool
conf_parse(
    struct conf *target, const char *settings, enum conf_time time, char error[UMA_CONF_ERROR_SIZE])
{
	return apply_all(target, settings, time, STOP_AT_ERROR, error);
}

void
conf_load(void)
{
	char error[UMA_CONF_ERROR_SIZE];

	apply_all(&conf, secure_getenv("UMA_CONF"), CONF_STARTUP, REPORT_AND_GO_ON, error);
}
