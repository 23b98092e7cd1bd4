/*
 * utf8.c: libc's decoder would depend on the locale, and may allocate.
 */
#include "base/report.h"

#include "base/base.h"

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

void
utf8_clean(char *text, enum utf8_controls controls)
{
	uint32_t code;

	while (*text != '\0') {
		size_t length = decode((const unsigned char *)text, &code);

		if (length != 0 && (controls == UTF8_KEEP_CONTROLS || !is_control(code)))
			text += length;
		else
			*text++ = '?';
	}
}
