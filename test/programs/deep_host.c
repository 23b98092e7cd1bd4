/*
 * deep_host: blocks pass freely to and from a plug-in opened with RTLD_DEEPBIND, while its other
 * names bind as that flag says. The plug-in is found on this program's run path, and opened before
 * any constructor of libuma's has run.
 */
#include "support/require.h"

#include <dlfcn.h>
#include <malloc.h>
#include <string.h>

#include "deep_plugin.h"

static void *plugin;

const char *
deep_owner(void)
{
	return "host";
}

static void
open_plugin(void)
{
	plugin = dlopen("libdeep_plugin.so", RTLD_LAZY | RTLD_DEEPBIND);
}

__attribute__((section(".preinit_array"), used)) static void (*const preinit)(void) = open_plugin;

int
main(void)
{
	REQUIRE(plugin != NULL);
	typeof(deep_trade) *trade = dlsym(plugin, "deep_trade");
	void *blocks[DEEP_BLOCKS];

	for (size_t i = 0; i < DEEP_BLOCKS; i++)
		blocks[i] = malloc(DEEP_SIZE);
	REQUIRE(strcmp(trade(blocks), "plug-in") == 0);
	for (size_t i = 0; i < DEEP_BLOCKS; i++) {
		REQUIRE(malloc_usable_size(blocks[i]) >= DEEP_SIZE);
		free(blocks[i]);
	}

	/* As a foreign-function interface finds it. */
	void (*libcs_free)(void *) = dlsym(dlopen("libc.so.6", RTLD_LAZY), "free");

	libcs_free(strdup("text"));
	return 0;
}
