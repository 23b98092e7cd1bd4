/*
 * watch.c: preloaded, it logs whether jemalloc's own heap ever hands out a block. libuma has
 * redirected the library's symbols, so $WATCH_MALLCTL gives the offset of its real mallctl().
 */
#include "support/require.h"

#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static char log_path[4096];

static void
note(const char *line)
{
	const int fd = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);

	REQUIRE(fd >= 0 && write(fd, line, strlen(line)) > 0);
	close(fd);
}

static void
note_block(void)
{
	static atomic_bool is_noted;

	if (!atomic_exchange(&is_noted, true))
		note("block\n");
}

static int
find_jemalloc(struct dl_phdr_info *info, size_t, void *base)
{
	*(uintptr_t *)base = info->dlpi_addr;
	return strstr(info->dlpi_name, "/libjemalloc.so") != NULL;
}

[[gnu::constructor]] static void
watch(void)
{
	const char *offset = getenv("WATCH_MALLCTL"), *path = getenv("WATCH_LOG");
	void *hooks[4] = { (void *)note_block }, *handle; /* For allocations, and no others. */
	size_t allocated, for_itself, size = sizeof(size_t);
	uintptr_t base;

	if (offset == NULL || path == NULL || !dl_iterate_phdr(find_jemalloc, &base))
		return;
	int (*mallctl)(const char *, void *, size_t *, void *, size_t) =
	    (typeof(mallctl))(base + strtoul(offset, NULL, 16));

	(void)snprintf(log_path, sizeof(log_path), "%s", path);
	REQUIRE(mallctl("experimental.hooks.install", &handle, &(size_t){ sizeof(handle) }, hooks,
		    sizeof(hooks)) == 0);
	REQUIRE(mallctl("epoch", NULL, NULL, &(uint64_t){ 1 }, sizeof(uint64_t)) == 0);
	REQUIRE(mallctl("stats.allocated", &allocated, &size, NULL, 0) == 0);
	REQUIRE(mallctl("stats.arenas.4096.internal", &for_itself, &size, NULL, 0) == 0);
	if (allocated != for_itself)
		note_block();
	note("watched\n");
}
