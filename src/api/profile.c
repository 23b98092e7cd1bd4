/*
 * profile.c: the public calls on the heap profile.
 */
#include <uma/profile.h>

#include "observe/profile/print.h"

int
uma_profile_print(FILE *stream)
{
	return profile_print(stream);
}

int
uma_profile_write(const char *path)
{
	return profile_write(path);
}
