/*
 * zoned.c: `zoned CASE` makes calls on zones that a test can find in its trace. It links libuma
 * without its malloc, so the trace has nothing else.
 */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <uma/smr.h>
#include <unistd.h>

#include "recorded.h"
#include "support/require.h"

static uma_zone_t scarce;

static int
construct(void *item, int size, void *arg, int flags)
{
	(void)item, (void)size, (void)arg, (void)flags;
	return 0;
}

static int
init(void *item, int size, int flags)
{
	return construct(item, size, NULL, flags);
}

/* Its items are numbers, as far apart as they can be. */
static int
import(void *arg, void **store, int count, int domain, int flags)
{
	static uintptr_t next;

	(void)arg, (void)count, (void)domain, (void)flags;
	*store = (void *)(next += (UINTPTR_MAX >> 1) + 2);
	return 1;
}

static void
release(void *arg, void **store, int count)
{
	(void)arg, (void)store, (void)count;
}

static void
each_call(void)
{
	uma_zone_t plain = uma_zcreate("007", 100, NULL, NULL, init, NULL, 63, UMA_ZONE_NOFREE);
	uma_zone_t second = uma_zsecond_create("a|b \033\xff", construct, NULL, NULL, NULL, plain);
	uma_zone_t numbers =
	    uma_zcache_create("true", 8, NULL, NULL, NULL, NULL, import, release, NULL, 0);
	uma_zone_t safe = uma_zcreate("safe", 32, NULL, NULL, NULL, NULL, 7, 0);
	void *items[3];

	uma_zone_set_smr(safe, smr_create("safe", 0, 0));
	uma_zone_set_maxcache(plain, 500);
	uma_zone_reserve(plain, 2);
	uma_prealloc(plain, 10);
	/* All but the first would be inline. */
	for (unsigned int i = 0; i < INLINE_PAIRS; i++)
		uma_zfree(plain, uma_zalloc(plain, M_WAITOK));
	uma_zfree_batch(plain, items, uma_zalloc_batch(plain, items, 3, M_NOWAIT | M_ZERO));
	uma_zfree(second, uma_zalloc(second, M_WAITOK));
	uma_zfree_batch(numbers, items, uma_zalloc_batch(numbers, items, 3, M_NOWAIT));
	uma_zfree_smr(safe, uma_zalloc_smr(safe, M_WAITOK));
	uma_zone_reclaim(plain, UMA_RECLAIM_TRIM);
	uma_reclaim(UMA_RECLAIM_DRAIN);
	uma_zdestroy(second);
}

static void *
free_half(void *items)
{
	for (size_t i = 0; i < ZONE_LIMIT_ITEMS / 2; i++)
		uma_zfree(scarce, ((void **)items)[i]);
	return NULL;
}

/* Takes all that a limit allows and one more. Another thread frees half, which it takes again. */
static void
stranding(void)
{
	static void *items[ZONE_LIMIT_ITEMS];
	pthread_t thread;

	scarce = uma_zcreate("scarce", 256, NULL, NULL, NULL, NULL, 7, 0);
	uma_zone_set_max(scarce, ZONE_LIMIT_ITEMS);
	for (size_t i = 0; i < ZONE_LIMIT_ITEMS; i++)
		REQUIRE((items[i] = uma_zalloc(scarce, M_NOWAIT)) != NULL);
	REQUIRE(uma_zalloc(scarce, M_NOWAIT) == NULL);
	REQUIRE(pthread_create(&thread, NULL, free_half, items) == 0);
	REQUIRE(pthread_join(thread, NULL) == 0);
	for (size_t i = 0; i < ZONE_LIMIT_ITEMS / 2; i++)
		REQUIRE((items[i] = uma_zalloc(scarce, M_NOWAIT)) != NULL);
	uma_zfree_batch(scarce, items, ZONE_LIMIT_ITEMS);
}

/* Prints the id of a child that uses its parent's zone. */
static void
inherited(void)
{
	uma_zone_t primary = uma_zcreate("primary", 48, NULL, NULL, NULL, NULL, 7, 0);
	uma_zone_t zone = uma_zsecond_create("inherited", NULL, NULL, NULL, NULL, primary);
	int status;

	uma_zone_set_max(zone, ZONE_LIMIT_ITEMS);
	void *item = uma_zalloc(zone, M_WAITOK);
	pid_t child = fork();

	if (child == 0) {
		uma_zfree(zone, item);
		exit(uma_zalloc(zone, M_WAITOK) == NULL);
	}
	REQUIRE(wait(&status) == child && status == 0);
	printf("%d", child);
}

int
main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	if (strcmp(argv[1], "inherited") == 0) {
		inherited();
	} else {
		each_call();
		stranding();
	}
	return EXIT_SUCCESS;
}
