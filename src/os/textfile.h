/*
 * textfile.h: reads the kernel's text files line by line, from inside malloc.
 *
 * No function here allocates, is a cancellation point or changes errno.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Holds a mountinfo line with two paths of PATH_MAX. */
#define TEXTFILE_BUFFER_SIZE (12 * 1024)

/* Too large for a small thread's stack. buffer[start..end) is read but not yet handed out. */
struct textfile {
	int fd;
	size_t start, end;
	char buffer[TEXTFILE_BUFFER_SIZE];
};

bool textfile_exists(const char *path);
bool textfile_open(struct textfile *file, const char *path);
/*
 * The next line without its newline, which the caller may edit until the next call. Lines that
 * overflow the buffer are skipped. At the end or on an error it closes the file, and gives NULL.
 */
char *textfile_line(struct textfile *file);
/* The body must not leave the loop. */
#define LINE_FOREACH(line, file)                                           \
	for (struct textfile *lines = (file); lines != NULL; lines = NULL) \
		for (char *(line); ((line) = textfile_line(lines)) != NULL;)
/* The start of the file `root` + `name`, as a string of up to `size` bytes. Empty on failure. */
char *textfile_read(const char *root, const char *name, char *text, size_t size);

/* Whether `text` is a decimal number and nothing else. If not, or NULL, `*value` is kept. */
bool textfile_number(const char *text, uint64_t *value);
