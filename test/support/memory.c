#include "test.h"

#include <fcntl.h>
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
address_space_bytes(void)
{
	return read_kib_field("status", "\nVmSize:");
}
