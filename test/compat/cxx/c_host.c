/*
 * c_host PLUGIN: a C++ plug-in's new draws on libuma, and throws when it cannot. A plug-in with a
 * main() has checks of its own.
 */
#include "support/require.h"

#include <uma/vcpu.h>

#include <dlfcn.h>

#define SIZE 100

int
main(int argc, char **argv)
{
	REQUIRE(argc == 2 && dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD) == NULL);

	void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);

	REQUIRE(plugin != NULL);

	void *(*plugin_new)(size_t) = dlsym(plugin, "plugin_new");
	void (*plugin_delete)(void *, size_t) = dlsym(plugin, "plugin_delete");
	int (*plugin_main)(void) = dlsym(plugin, "main");

	if (plugin_main != NULL)
		return plugin_main();
	for (int round = 0; round < 2; round++) {
		REQUIRE(plugin_new((size_t)1 << 60) == NULL);

		void *block = plugin_new(SIZE);

		REQUIRE(uma_item_domain(block) >= 0);
		plugin_delete(block, SIZE);
	}
	return 0;
}
