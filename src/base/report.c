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

void
report(const char *format, ...)
{
	bool (*write_report)(const char *, size_t) = atomic_load(&upcalls.write_report);
	char line[LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	utf8_clean(line, UTF8_HIDE_CONTROLS);
	size_t length = strlen(line);

	line[length++] = '\n';
	if (write_report == NULL || !write_report(line, length))
		os_write_error(line, length);
}

void
panic_abort(void)
{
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
