/*
 * text.c: names and numbers, made fit to show.
 */
#include "observe/stats/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/report.h"

static struct text
clean(const char *name, enum utf8_controls controls)
{
	struct text text = { { 0 } };

	memcpy(text.chars, name, strnlen(name, sizeof(text.chars) - 1));
	utf8_clean(text.chars, controls);
	return text;
}

struct text
text_as_utf8(const char *name)
{
	return clean(name, UTF8_KEEP_CONTROLS);
}

struct text
text_for_terminal(const char *name)
{
	return clean(name, UTF8_HIDE_CONTROLS);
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
