#include "test.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

const char *
proc_self_in(char path[PROC_PATH_SIZE], const char *file)
{
	const char *proc = getenv("TEST_PROC");

	snprintf(path, PROC_PATH_SIZE, "%s/self/%s", proc != NULL ? proc : "/proc", file);
	return path;
}

static size_t
read_kib_field(const char *file, const char *key)
{
	char text[4096] = "";
	int fd = open(proc_self(file), O_RDONLY | O_CLOEXEC);

	REQUIRE(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0);
	close(fd);

	const char *field = strstr(text, key);

	REQUIRE(field != NULL);
	return strtoul(field + strlen(key), NULL, 10) * KIB;
}

/* smaps_rollup walks the page tables; the counters behind statm lag by a batch for each CPU. */
size_t
rss_bytes(void)
{
	return read_kib_field("smaps_rollup", "\nRss:");
}

size_t
lazy_bytes(void)
{
	return read_kib_field("smaps_rollup", "\nLazyFree:");
}

size_t
peak_rss_bytes(void)
{
	return read_kib_field("status", "\nVmHWM:");
}

size_t
address_space_bytes(void)
{
	return read_kib_field("status", "\nVmSize:");
}

size_t
data_bytes(void)
{
	return read_kib_field("status", "\nVmData:");
}

size_t
flagged_bytes(const char *flag, const void *address)
{
	FILE *smaps = fopen(proc_self("smaps"), "re");
	uintptr_t start = 0, end = 0;
	size_t bytes = 0;
	char line[PATH_MAX], *rest;

	REQUIRE(smaps != NULL);
	while (fgets(line, sizeof(line), smaps) != NULL) {
		uintptr_t number = strtoul(line, &rest, 16);

		if (*rest == '-') {
			start = number;
			end = strtoul(rest + 1, NULL, 16);
		} else if (strstr(line, "VmFlags:") == line && strstr(line, flag) != NULL &&
		    (address == NULL || (uintptr_t)address - start < end - start)) {
			bytes += end - start;
		}
	}
	fclose(smaps);
	return bytes;
}

size_t
count_entries(const char *directory)
{
	DIR *entries = opendir(proc_self(directory));
	size_t count = 0;

	REQUIRE(entries != NULL);
	for (const struct dirent *entry; (entry = readdir(entries)) != NULL;)
		count += entry->d_name[0] != '.';
	closedir(entries);
	return count;
}
