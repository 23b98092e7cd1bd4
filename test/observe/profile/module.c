/*
 * module.c: a module for redis-server, whose command LEAK leaks through Redis's own allocator.
 * Debian has no header for modules, so the few calls are declared here.
 */
#include "planted.h"

#define API_VERSION 1

typedef int command(void *context, void **arguments, int count);

command RedisModule_OnLoad;

static void *(*redis_alloc)(size_t bytes);
static void (*redis_free)(void *block);
static int (*reply)(void *context, const char *text);

/* So that the loader allocates through a frame of a library that is not yet ready. */
static void __attribute__((constructor))
on_load(void)
{
	free(KEPT(malloc(100)));
}

SITE void
temporary(size_t size)
{
	redis_free(KEPT(redis_alloc(size)));
}

SITE void
leak_small(void)
{
	KEPT(redis_alloc(KIB));
}

SITE void
leak_large(void)
{
	KEPT(redis_alloc(400 * KIB));
}

static int
leak_command(void *context, void **, int)
{
	for (size_t i = 0; i < 128 * KIB; i++) {
		leak_small();
		temporary(KIB);
	}
	for (size_t i = 0; i < 494; i++) {
		leak_large();
		temporary(400 * KIB);
	}
	plant("leak_small", 128 * MIB);
	plant("leak_large", 400 * KIB * 494);
	plant("temporary", 0);
	plant("END", 0);
	return reply(context, "OK");
}

int
RedisModule_OnLoad(void *context, void **, int)
{
	int (*find)(const char *name, void *function) = *(typeof(find) *)context;
	void (*describe)(void *context, const char *name, int version, int api_version);
	int (*create)(void *context, const char *name, command *run, const char *flags,
	    int first_key, int last_key, int key_step);

	if (find("RedisModule_Alloc", (void *)&redis_alloc) != 0 ||
	    find("RedisModule_Free", (void *)&redis_free) != 0 ||
	    find("RedisModule_ReplyWithSimpleString", (void *)&reply) != 0 ||
	    find("RedisModule_SetModuleAttribs", (void *)&describe) != 0 ||
	    find("RedisModule_CreateCommand", (void *)&create) != 0)
		return 1;
	describe(context, "leaky", 1, API_VERSION);
	return create(context, "leak", leak_command, "", 0, 0, 0);
}
