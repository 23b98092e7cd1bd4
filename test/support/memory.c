#include "test.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static size_t
read_kib_field(const char *path, const char *key)
{
	char text[4096] = "";
	int fd = open(path, O_RDONLY | O_CLOEXEC);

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
	return read_kib_field("/proc/self/smaps_rollup", "\nRss:");
}

size_t
address_space_bytes(void)
{
	return read_kib_field("/proc/self/status", "\nVmSize:");
}
