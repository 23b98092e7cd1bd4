/*
 * text.c: names and numbers, made fit to show. libc's decoder would depend on the locale.
 */
#include "stats/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define LAST_CODE_POINT 0x10ffffu

/* Returns the length of the character at `bytes`, or 0 if there is no valid one. */
static size_t
decode(const unsigned char *bytes, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = 0;

	while (length < COUNT_OF(least) && bytes[0] & 0x80u >> length)
		length++;
	*code = bytes[0] & 0x7fu >> length;
	if (length == 0)
		return 1;
	if (length == 1 || length == COUNT_OF(least))
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3fu);
	}
	bool surrogate = *code >= 0xd800 && *code <= 0xdfff;

	return *code >= least[length] && *code <= LAST_CODE_POINT && !surrogate ? length : 0;
}

/* C0, C1, and those that reverse the direction of what follows. */
static bool
is_control(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	    (code >= 0x2066 && code <= 0x2069);
}

static struct text
clean(const char *name, bool keep_controls)
{
	struct text text = { { 0 } };
	uint32_t code;

	memcpy(text.chars, name, strnlen(name, sizeof(text.chars) - 1));
	for (char *at = text.chars; *at != '\0';) {
		size_t length = decode((const unsigned char *)at, &code);

		if (length != 0 && (keep_controls || !is_control(code)))
			at += length;
		else
			*at++ = '?';
	}
	return text;
}

struct text
text_as_utf8(const char *name)
{
	return clean(name, true);
}

struct text
text_for_terminal(const char *name)
{
	return clean(name, false);
}

struct text
text_scaled(uint64_t number, unsigned base, unsigned digits)
{
	static const char *const suffixes[] = { "", "K", "M", "G", "T", "P", "E" };
	uint64_t bound = 1, scaled = number, unit = 1;
	size_t scale = 0;
	struct text text;

	while (digits-- > 0)
		bound *= 10;
	for (; scaled >= bound; scale++) {
		unit *= base;
		scaled = number / unit + (number % unit >= unit / 2);
	}
	(void)snprintf(text.chars, sizeof(text.chars), "%" PRIu64 "%s", scaled, suffixes[scale]);
	return text;
}
