/*
 * helper.h: what the kernel says of the allocator's own thread.
 */
#ifndef SUPPORT_HELPER_H
#define SUPPORT_HELPER_H

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "test.h"

#define POLL_US 2000
#define STATUS_SIZE 4096

/* What follows `key` in a thread's status, or NULL. */
static inline const char *
status_after(long thread, const char *key, char text[STATUS_SIZE])
{
	snprintf(text, STATUS_SIZE, "%s/%ld/status", proc_self("task"), thread);
	FILE *file = fopen(text, "re");

	if (file == NULL)
		return NULL;
	text[fread(text, 1, STATUS_SIZE - 1, file)] = '\0';
	fclose(file);
	const char *field = strstr(text, key);

	return field != NULL ? field + strlen(key) : NULL;
}

static inline bool
status_has(long thread, const char *words)
{
	return status_after(thread, words, (char[STATUS_SIZE]){}) != NULL;
}

static inline uint64_t
status_field(long thread, const char *key, int base)
{
	const char *text = status_after(thread, key, (char[STATUS_SIZE]){});

	assert_non_null(text);
	return strtoull(text, NULL, base);
}

/* Its thread id, or 0. */
static inline long
find_helper(void)
{
	DIR *tasks = opendir(proc_self("task"));
	long found = 0;

	assert_non_null(tasks);
	for (const struct dirent *entry; (entry = readdir(tasks)) != NULL;) {
		long thread = strtol(entry->d_name, NULL, 10);

		if (status_has(thread, "Name:\tuma-reclaim\n"))
			found = thread;
	}
	closedir(tasks);
	return found;
}

static inline long
await_helper(void)
{
	while (find_helper() == 0)
		usleep(POLL_US);
	return find_helper();
}

/* close_range() came with Linux 5.9. */
static inline void
skip_without_own_descriptors(void)
{
	skip_if(syscall(436, ~0u, ~0u, 0) != 0 || IS_EMULATED());
}

#endif
