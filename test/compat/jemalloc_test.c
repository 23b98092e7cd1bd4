/*
 * jemalloc's extended calls and mallctl().
 */
#include "support/policy.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/param.h>

#include "compat/jemalloc/jemalloc.h"

#define ALIGN(log) (log)
#define ZERO 0x40
#define NO_CACHE 0x100
#define CACHE(number) ((int)((number) + 2) << 8)
#define ARENA(number) ((int)((number) + 1) << 20)

#define GET(type, name) (*(type *)get(name, &(type){ 0 }, sizeof(type)))
#define SET(type, name, value) mallctl(name, NULL, NULL, &(type){ value }, sizeof(type))
#define DO(name) mallctl(name, NULL, NULL, NULL, 0)

static void *
get(const char *name, void *value, size_t size)
{
	REQUIRE(mallctl(name, value, &size, NULL, 0) == 0);
	return value;
}

static const char *
of_arena(unsigned arena, const char *rest)
{
	static char name[64];

	(void)snprintf(name, sizeof(name), "arena.%u.%s", arena, rest);
	return name;
}

static size_t
fresh(const char *name)
{
	REQUIRE(SET(uint64_t, "epoch", 1) == 0);
	return GET(size_t, name);
}

static bool
is_all(const char *start, size_t bytes, char value)
{
	return bytes == 0 || (*start == value && memcmp(start, start + 1, bytes - 1) == 0);
}

static int
random_flags(struct random *random)
{
	const uint64_t bits = random_next(random);

	return (bits & 3 ? 0 : ALIGN((int)random_below(random, 20))) | (bits & 4 ? ZERO : 0) |
	    (bits & 24 ? 0 : NO_CACHE) | (bits & 96 ? 0 : ARENA(0));
}

/* Every usable byte is dirtied, so that a later block would show it. */
static void
calls_keep_their_contracts_in_any_mixture(void)
{
	struct random random = random_start();
	char *blocks[64] = { 0 };

	for (unsigned step = 0; step < 6000; step++) {
		char **slot = &blocks[random_below(&random, LENGTH(blocks))], *block = *slot;
		const size_t size =
		    1 + random_below(&random, (size_t)2 << random_below(&random, 20));
		const size_t old = block != NULL ? sallocx(block, 0) : 0;
		const size_t choice = random_below(&random, 8);
		int flags = random_flags(&random);

		if (block == NULL && choice == 0) {
			block = malloc(size);
			flags = 0;
		} else if (block == NULL) {
			block = mallocx(size, flags);
			REQUIRE(block != NULL && sallocx(block, 0) == nallocx(size, flags));
		} else if (choice < 3) {
			block = rallocx(block, size, flags);
		} else if (choice < 5) {
			flags &= ZERO;
			const size_t now = xallocx(block, size, choice == 3 ? 0 : size, flags);

			REQUIRE(now == sallocx(block, 0) && (now == old || now >= size));
		} else {
			if (choice == 5)
				free(block);
			else if (choice == 6)
				dallocx(block, flags);
			else
				sdallocx(block, old, flags & ~0x3f);
			*slot = NULL;
			continue;
		}
		REQUIRE(block != NULL && (uintptr_t)block % flags_align(flags) == 0);
		const size_t usable = malloc_usable_size(block), kept = MIN(old, usable);

		REQUIRE(usable >= size || (old != 0 && choice >= 3));
		REQUIRE(is_all(block, MIN(kept, size), 'x'));
		REQUIRE(!(flags & ZERO) || is_all(block + kept, usable - kept, 0));
		*slot = memset(block, 'x', usable);
	}
}

static void
the_impossible_is_refused_and_nothing_lost(void)
{
	char *block = memcpy(mallocx(MIB, 0), "kept", sizeof("kept"));
	const size_t sizes[] = { (size_t)1 << 60, PTRDIFF_MAX, SIZE_MAX };

	for (size_t i = 0; i < LENGTH(sizes); i++) {
		REQUIRE(nallocx(sizes[i], 0) == 0 && mallocx(sizes[i], ALIGN(12)) == NULL);
		REQUIRE(
		    rallocx(block, sizes[i], 0) == NULL && xallocx(block, sizes[i], 9, 0) == MIB);
	}
	REQUIRE(nallocx(1, ALIGN(63)) == 0 && mallocx(1, ALIGN(63)) == NULL);
	REQUIRE(rallocx(block, 1, ALIGN(63)) == NULL && strcmp(block, "kept") == 0);
}

static void
large_blocks_change_in_place(void)
{
	char *block = memset(mallocx(4 * MIB, 0), 'x', 4 * MIB);

	REQUIRE(xallocx(block, MIB, 0, 0) == MIB);
	REQUIRE(xallocx(block, 2 * MIB, MIB, ZERO) == 3 * MIB);
	REQUIRE(is_all(block, MIB, 'x') && is_all(block + MIB, 2 * MIB, 0));
	REQUIRE(xallocx(block, 4 * MIB, SIZE_MAX - 4 * MIB, 0) == 4 * MIB);
}

static void
creeping_growth_is_linear(void)
{
	void *blocks[2] = { mallocx(1, 0), mallocx(1, 0) };
	size_t copied = 0;

	for (size_t size = KIB, turn = 0; size < 8 * MIB; size += KIB, turn ^= 1) {
		void *old = blocks[turn];

		blocks[turn] = rallocx(old, size, 0);
		copied += blocks[turn] != old ? size : 0;
	}
	REQUIRE(copied < 30 * 8 * MIB);
}

static uint64_t
cached_bytes(void)
{
	struct uma_heap_stats heap;

	uma_get_heap_stats(&heap);
	return heap.cpu_cache_bytes;
}

static void
caches_are_passed_by_and_flushed(void)
{
	const unsigned cache = GET(unsigned, "tcache.create");

	REQUIRE(DO("thread.tcache.flush") == 0 && cached_bytes() == 0);
	dallocx(rallocx(mallocx(100, NO_CACHE), 900, NO_CACHE), NO_CACHE);
	REQUIRE(cached_bytes() == 0);
	dallocx(mallocx(100, CACHE(cache)), CACHE(cache));
	REQUIRE(cached_bytes() != 0);
	REQUIRE(SET(unsigned, "tcache.destroy", cache) == 0 && cached_bytes() == 0);
	REQUIRE(SET(unsigned, "tcache.flush", cache) == EFAULT);
	REQUIRE(GET(unsigned, "tcache.create") == cache);
	REQUIRE(SET(bool, "thread.tcache.enabled", false) == EFAULT);
}

static void
free_twice(void *)
{
	void *block = mallocx(100, 0);

	dallocx(block, 0);
	dallocx(block, NO_CACHE);
}

static void
a_second_free_past_the_cache_is_caught(NO_STATE)
{
	assert_child_ended(child_run(free_twice, NULL), SIGNAL_STATUS(6), "already free");
}

static void
figures_are_true_as_of_the_epoch(void)
{
	skip_with_larger_pages();
	static void *blocks[10000];
	const size_t before = fresh("stats.allocated"), bytes = LENGTH(blocks) * 1024 + 8 * MIB;
	const size_t blocks_before = GET(size_t, "stats.arenas.0.bins.31.curregs");
	uint64_t epoch = 1, last = GET(uint64_t, "epoch");
	void *large = mallocx(8 * MIB, 0);

	for (size_t i = 0; i < LENGTH(blocks); i++)
		blocks[i] = mallocx(1024, 0);
	REQUIRE(GET(size_t, "stats.allocated") == before);
	REQUIRE(mallctl("epoch", &epoch, &(size_t){ 8 }, &epoch, 8) == 0 && epoch == last + 1);
	REQUIRE(GET(size_t, "stats.allocated") == before + bytes);
	REQUIRE(GET(size_t, "stats.arenas.4096.large.allocated") == 8 * MIB);
	REQUIRE(GET(size_t, "arenas.bin.31.size") == 1024);
	REQUIRE(GET(size_t, "stats.arenas.0.bins.31.curregs") == blocks_before + LENGTH(blocks));
	const size_t places =
	    GET(size_t, "stats.arenas.0.bins.31.curslabs") * GET(uint32_t, "arenas.bin.31.nregs");
	const size_t active = GET(size_t, "stats.active");

	REQUIRE(places >= LENGTH(blocks) && places < LENGTH(blocks) + 1000);
	REQUIRE(active >= before + bytes && active < before + bytes + 2 * MIB);
	REQUIRE(active == GET(size_t, "stats.arenas.0.pactive") * GET(size_t, "arenas.page"));
	REQUIRE(GET(size_t, "stats.resident") >= active + GET(size_t, "stats.metadata"));
	free(large);
	for (size_t i = 0; i < LENGTH(blocks); i++)
		free(blocks[i]);
	REQUIRE(fresh("stats.arenas.0.pdirty") != 0);
	REQUIRE(DO(of_arena(GET(unsigned, "arenas.narenas"), "purge")) == 0);
	REQUIRE(fresh("stats.resident") < 2 * MIB && GET(size_t, "stats.arenas.0.pdirty") == 0);
}

static size_t
dirty_after_freeing(size_t bytes)
{
	free(malloc(bytes));
	return fresh("stats.arenas.0.pdirty") * GET(size_t, "arenas.page");
}

static void
decay_is_obeyed_or_refused(void)
{
	const ssize_t usual = GET(ssize_t, "arenas.dirty_decay_ms");

	REQUIRE(
	    SET(ssize_t, "arena.0.dirty_decay_ms", 0) == 0 && dirty_after_freeing(8 * MIB) == 0);
	REQUIRE(SET(ssize_t, "arena.4096.dirty_decay_ms", -1) == 0);
	REQUIRE(dirty_after_freeing(200 * MIB) >= 200 * MIB);
	uma_clock_step(60000);
	REQUIRE(DO("arena.0.decay") == 0 && dirty_after_freeing(1) >= 190 * MIB);
	REQUIRE(SET(ssize_t, "arenas.dirty_decay_ms", 777) == EFAULT);
	REQUIRE(GET(ssize_t, "arena.0.dirty_decay_ms") == -1);
	REQUIRE(SET(ssize_t, "arenas.dirty_decay_ms", usual) == 0);
	REQUIRE(dirty_after_freeing(8 * MIB) >= 8 * MIB);
	uma_clock_step((uint64_t)usual);
	REQUIRE(dirty_after_freeing(1) < MIB);
	REQUIRE(
	    SET(ssize_t, of_arena(GET(unsigned, "arenas.create"), "dirty_decay_ms"), -1) == EFAULT);
	REQUIRE(SET(ssize_t, "arenas.muzzy_decay_ms", 5000) == EFAULT);
}

static void *
switch_the_helper(void *)
{
	REQUIRE(SET(bool, "background_thread", false) == 0 && !GET(bool, "background_thread"));
	REQUIRE(fresh("stats.background_thread.num_threads") == 0);
	REQUIRE(SET(bool, "background_thread", true) == 0 && GET(bool, "background_thread"));
	REQUIRE(fresh("stats.background_thread.num_threads") == 1);
	return NULL;
}

static void
the_background_thread_comes_and_goes(void)
{
	pthread_t thread;

	skip_if(IS_EMULATED());
	REQUIRE(pthread_create(&thread, NULL, switch_the_helper, NULL) == 0);
	REQUIRE(pthread_join(thread, NULL) == 0);
}

static void
an_arena_is_destroyed_only_when_known_to_be_empty(void)
{
	const unsigned arena = GET(unsigned, "arenas.create");
	void *block = mallocx(100, ARENA(arena) | NO_CACHE);
	unsigned made = 0, number;

	REQUIRE(arena == 1 && GET(unsigned, "arenas.narenas") == 2);
	REQUIRE(DO(of_arena(arena, "destroy")) == EFAULT && DO("arena.0.reset") == EFAULT);
	dallocx(block, ARENA(arena) | NO_CACHE);
	REQUIRE(DO(of_arena(arena, "destroy")) == 0 && !GET(bool, of_arena(arena, "initialized")));
	REQUIRE(SET(unsigned, "thread.arena", arena) == EFAULT);
	REQUIRE(GET(unsigned, "arenas.create") == arena && mallocx(100, ARENA(arena)) != NULL);
	REQUIRE(DO(of_arena(arena, "reset")) == EFAULT);
	REQUIRE(
	    SET(unsigned, "thread.arena", arena) == 0 && GET(unsigned, "thread.arena") == arena);
	while (mallctl("arenas.create", &number, &(size_t){ sizeof(number) }, NULL, 0) != EAGAIN)
		REQUIRE(++made < 4095 && number < 4095);
	REQUIRE(made > 4000);
}

static void
bad_calls_get_jemallocs_errors(void)
{
	static const char *const unknown[] = { "", ".", "stats", "stats.", "stats.allocatedx",
		"stats.allocated.0", "arena..purge", "arena.A.purge", "arena.7.purge",
		"arena.-1.purge", "arena.18446744073709551616.purge", "arenas.bin.96.size",
		"thread.allocatedp", "arena.0.extent_hooks" };
	uint64_t value = 0;
	size_t size = 2;

	for (size_t i = 0; i < LENGTH(unknown); i++)
		REQUIRE(DO(unknown[i]) == ENOENT);
	const uint64_t *count = NULL;

	REQUIRE(mallctl("thread.deallocatedp", &count, &(size_t){ 8 }, NULL, 0) == ENOENT);
	REQUIRE(count != NULL && *count == 0);
	REQUIRE(
	    mallctl("arenas.quantum", &value, &size, NULL, 0) == EINVAL && size == 2 && value != 0);
	size = 8;
	REQUIRE(mallctl("arenas.nbins", &value, &size, NULL, 0) == EINVAL && size == 4);
	size = 8;
	REQUIRE(mallctl("tcache.create", &value, &size, NULL, 0) == EINVAL && size == 0);
	REQUIRE(mallctl("arena.0.purge", &value, &size, NULL, 0) == EPERM);
	REQUIRE(
	    SET(size_t, "stats.allocated", 1) == EPERM && SET(int, "arena.0.purge", 1) == EPERM);
	REQUIRE(SET(int, "background_thread", 1) == EINVAL && DO("tcache.flush") == EINVAL);
}

static void
a_mib_takes_other_numbers(void)
{
	size_t mib[6], length = LENGTH(mib), size, width = sizeof(size);

	REQUIRE(mallctlnametomib("arenas.bin.0.size", mib, &length) == 0 && length == 4);
	for (mib[2] = 0; mib[2] < GET(unsigned, "arenas.nbins"); mib[2]++)
		REQUIRE(
		    mallctlbymib(mib, 4, &size, &width, NULL, 0) == 0 && nallocx(size, 0) == size);
	REQUIRE(mallctlbymib(mib, 4, &size, &width, NULL, 0) == ENOENT);
	mib[2] = 0;
	for (length = 0; length < 4; length++)
		REQUIRE(mallctlbymib(mib, length, &size, &width, NULL, 0) == ENOENT);
	length = 2;
	mib[2] = SIZE_MAX;
	REQUIRE(mallctlnametomib("arena.0.purge", mib, &length) == 0 && mib[2] == SIZE_MAX);
	REQUIRE(mallctlbymib(mib, 3, NULL, NULL, NULL, 0) == ENOENT);
}

static void
append(void *text, const char *more)
{
	strncat(text, more, 64 * KIB - 1 - strlen(text));
}

static void
statistics_are_printed(void)
{
	static char text[64 * KIB], wanted[64];

	REQUIRE(mallocx(9 * MIB, 0) != NULL);
	malloc_stats_print(append, text, NULL);
	(void)snprintf(wanted, sizeof(wanted), "\nAllocated: %zu,", GET(size_t, "stats.allocated"));
	REQUIRE(GET(size_t, "stats.allocated") >= 9 * MIB && strstr(text, wanted) != NULL);
	REQUIRE(strstr(text, GET(char *, "version")) != NULL && strstr(text, "malloc-") != NULL);
	text[0] = '\0';
	malloc_stats_print(append, text, "Jg?");
	(void)snprintf(wanted, sizeof(wanted), "{\"jemalloc\": {\"stats\": {\"allocated\": %zu,",
	    GET(size_t, "stats.allocated"));
	REQUIRE(strstr(text, wanted) == text);
}

static size_t
profiled_bytes(void)
{
	char path[] = "/tmp/uma-jemalloc-XXXXXX", head[100] = "";
	const int fd = mkstemp(path);

	REQUIRE(fd >= 0 && SET(char *, "prof.dump", path) == 0 && unlink(path) == 0);
	REQUIRE(read(fd, head, sizeof(head) - 1) > 0 && strstr(head, "heap profile:") == head);
	close(fd);
	return strtoul(strchr(strchr(head, ':') + 1, ':') + 1, NULL, 10);
}

static bool
is_near(size_t bytes, size_t wanted)
{
	return bytes > wanted * 4 / 5 && bytes < wanted * 5 / 4;
}

static void
a_profile_follows_blocks_through_moves(void)
{
	static void *blocks[100000];
	size_t moves = 0;

	REQUIRE(GET(bool, "opt.prof") && !GET(bool, "prof.active"));
	REQUIRE(SET(char *, "prof.dump", "/dev/null") == EFAULT);
	REQUIRE(SET(bool, "prof.active", true) == 0 && GET(size_t, "prof.lg_sample") == 13);
	for (size_t i = 0; i < LENGTH(blocks); i++)
		blocks[i] = mallocx(256, i % 2 ? NO_CACHE : 0);
	REQUIRE(is_near(profiled_bytes(), LENGTH(blocks) * 256));
	for (size_t i = 0; i < LENGTH(blocks); i++)
		if (i % 5 != 0)
			dallocx(blocks[i], i % 3 ? 0 : NO_CACHE);
	for (size_t i = 0; i < LENGTH(blocks); i += 5) {
		if (!je_get_defrag_hint(blocks[i]))
			continue;
		REQUIRE(mallocx(256, NO_CACHE) != NULL);
		dallocx(blocks[i], NO_CACHE);
		moves++;
	}
	REQUIRE(is_near(moves, LENGTH(blocks) / 5 * 4 / 5));
	REQUIRE(is_near(profiled_bytes(), LENGTH(blocks) / 5 * 256));
	REQUIRE(SET(char *, "prof.dump", "/dev/null/none") == EFAULT);
	REQUIRE(SET(bool, "prof.active", false) == 0 && !GET(bool, "prof.active"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(calls_keep_their_contracts_in_any_mixture, ""),
		POLICY_TEST(calls_keep_their_contracts_in_any_mixture, "debug=on"),
		POLICY_TEST(calls_keep_their_contracts_in_any_mixture, "large=mmap,zone_max=4K"),
		POLICY_TEST(calls_keep_their_contracts_in_any_mixture, "debug=on,debug_sample=3"),
		POLICY_TEST(calls_keep_their_contracts_in_any_mixture,
		    "profile=on,profile_interval=4K,profile_pace=0"),
		POLICY_TEST(a_profile_follows_blocks_through_moves,
		    "profile_interval=8K,profile_pace=0,sample_seed=1"),
		POLICY_TEST(the_impossible_is_refused_and_nothing_lost, ""),
		POLICY_TEST(the_impossible_is_refused_and_nothing_lost, "debug=on"),
		POLICY_TEST(large_blocks_change_in_place, ""),
		POLICY_TEST(creeping_growth_is_linear, ""),
		POLICY_TEST(caches_are_passed_by_and_flushed, ""),
		cmocka_unit_test(a_second_free_past_the_cache_is_caught),
		POLICY_TEST(figures_are_true_as_of_the_epoch, ""),
		POLICY_TEST(decay_is_obeyed_or_refused, ""),
		CHILD_TEST(the_background_thread_comes_and_goes),
		POLICY_TEST(an_arena_is_destroyed_only_when_known_to_be_empty, ""),
		POLICY_TEST(bad_calls_get_jemallocs_errors, ""),
		POLICY_TEST(a_mib_takes_other_numbers, ""),
		POLICY_TEST(statistics_are_printed, ""),
	};

	return RUN_TESTS(tests);
}
