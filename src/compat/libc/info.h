/*
 * info.h: the statistics, in the shapes that glibc gives them.
 */
#pragma once

#include <malloc.h>
#include <stdio.h>

#define MALLINFO_FIELDS \
	arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost

#ifndef __GLIBC__
struct mallinfo {
	int MALLINFO_FIELDS;
};
#endif
#if !defined(__GLIBC__) || __GLIBC__ * 100 + __GLIBC_MINOR__ < 233
struct mallinfo2 {
	size_t MALLINFO_FIELDS;
};
#endif

struct mallinfo2 info_wide(void);
struct mallinfo info_narrow(void);
void info_print(FILE *stream);
int info_print_xml(FILE *stream);
