/*
 * report.c: one line on stderr. vsnprintf allocates only for wide fields and floats, so use
 * neither.
 */
#include "base/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/upcall.h"
#include "os/os.h"

#define LINE_SIZE 1200

static void __attribute__((format(printf, 2, 0)))
write_line(const char *prefix, const char *format, va_list arguments)
{
	char line[LINE_SIZE];
	size_t length = strlen(prefix);

	memcpy(line, prefix, length + 1);
	(void)vsnprintf(line + length, sizeof(line) - length, format, arguments);
	utf8_clean(line, UTF8_HIDE_CONTROLS);
	length = strlen(line);
	line[length] = '\n';
	bool (*write_report)(const char *, size_t) = atomic_load(&upcalls.write_report);

	if (write_report == NULL || !write_report(line, length + 1))
		os_write_error(line, length + 1);
}

void
report(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line("", format, arguments);
	va_end(arguments);
}

void
panic(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line("uma: ", format, arguments);
	va_end(arguments);
	if (upcalls.before_abort != NULL)
		upcalls.before_abort();
	abort();
}

void
name_copy(char copy[NAME_SIZE], const char *name)
{
	if (name == NULL)
		name = "(unnamed)";
	size_t length = strnlen(name, NAME_SIZE - 1);

	while (length > 0 && ((unsigned char)name[length] & 0xc0) == 0x80)
		length--;
	memcpy(copy, name, length);
	copy[length] = '\0';
}
