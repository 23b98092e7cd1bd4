/*
 * name.c: the library's rule for showing a name. Its headers and the workers' cannot share a file.
 */
#include "name.h"

#include "base/report.h"

void
name_clean(char *name)
{
	utf8_clean(name, UTF8_HIDE_CONTROLS);
}
