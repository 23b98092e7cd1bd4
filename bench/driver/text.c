/*
 * text.c: strings and memory for the driver.
 */
#include "text.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void *
must(void *memory)
{
	if (memory == NULL)
		errx(EXIT_FAILURE, "out of memory, or text that is not UTF-8");
	return memory;
}

const char *
format(const char *pattern, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, pattern);
	int length = vasprintf(&text, pattern, arguments);

	va_end(arguments);
	return must(length < 0 ? NULL : text);
}

const char *
format_number(double number)
{
	return format("%.*f", number < 10 ? 2 : number < 100 ? 1 : 0, number);
}

const char *
joined(const char *first, const char *separator, const char *last)
{
	return first != NULL ? format("%s%s%s", first, separator, last) : last;
}
