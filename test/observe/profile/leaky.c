/*
 * leaky.c: `leaky SCENE [wait|late]` leaks known amounts, most of them between temporaries of the
 * same size, and lists each function with its bytes in the file "planted". With `wait` it then says
 * so and sleeps. With `late` it says so first, and makes only temporaries until the file "go"
 * exists.
 */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <uma/kmalloc.h>
#include <uma/pressure.h>
#include <uma/uma.h>
#include <unistd.h>

#include "planted.h"
#include "support/require.h"

#define SMALL 96
#define THREADS 4

static UMA_MALLOC_DEFINE(M_PLANTED, "planted;\033type", "leaked on purpose");

SITE void
temporary(size_t size)
{
	free(KEPT(malloc(size)));
}

#define LEAK(name, size, bytes, allocation)                      \
	SITE void name(void)                                     \
	{                                                        \
		for (size_t i = 0; i < (bytes) / (size); i++) {  \
			REQUIRE(KEPT(allocation) != NULL);       \
			temporary(size);                         \
		}                                                \
		plant(#name, (size_t)(bytes) / (size) * (size)); \
	}

static inline __attribute__((always_inline)) void *
inlined_helper(void)
{
	return KEPT(malloc(SMALL)); /* The line that the test looks for. */
}

SITE void *
small_block(void)
{
	return KEPT(malloc(16));
}

static inline void *
checked_aligned(void *block, size_t align)
{
	REQUIRE((uintptr_t)block % align == 0);
	return block;
}

static inline void *
checked_bytes(const char *block, size_t bytes, char value)
{
	REQUIRE(block[0] == value && memcmp(block, block + 1, bytes - 1) == 0);
	return (void *)block;
}

static uma_zone_t zone, smr_zone;

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */
LEAK(leak_small, SMALL, 48 * MIB, malloc(SMALL))
LEAK(leak_medium, 40 * KIB, 64 * MIB, malloc(40 * KIB))
LEAK(leak_large, 400 * KIB, 193 * MIB, malloc(400 * KIB))
LEAK(leak_inlined, SMALL, 8 * MIB, inlined_helper())
LEAK(leak_zeroed, 512, 16 * MIB, checked_bytes(calloc(1, 512), 512, 0))
LEAK(leak_grown, 640, 16 * MIB, checked_bytes(realloc(memset(small_block(), 7, 16), 640), 16, 7))
LEAK(leak_aligned, 32 * KIB, 32 * MIB, checked_aligned(aligned_alloc(32 * KIB, 32 * KIB), 32 * KIB))
LEAK(leak_typed, 256, 32 * MIB, uma_kmalloc(256, UMA_M_TEMP, M_WAITOK))
LEAK(leak_oddly_typed, MIB, 4 * MIB, uma_kmalloc(MIB, M_PLANTED, M_WAITOK))
LEAK(leak_items, 200, 32 * MIB,
    (uma_zfree(zone, uma_zalloc(zone, M_WAITOK)), uma_zalloc(zone, M_WAITOK)))
LEAK(leak_smr_items, 200, 16 * MIB,
    (uma_zfree_smr(smr_zone, uma_zalloc_smr(smr_zone, M_WAITOK)),
	uma_zalloc_smr(smr_zone, M_WAITOK)))
LEAK(leak_uncached, 3 * KIB, 32 * MIB, malloc(3 * KIB))
LEAK(leak_tiny, 16, 16 * MIB, malloc(16))

SITE void
leak_batches(void)
{
	void *items[32];

	for (size_t i = 0; i < 4096; i++) {
		REQUIRE(uma_zalloc_batch(zone, items, 32, M_WAITOK) == 32);
		uma_zfree_batch(zone, items, 16);
	}
	plant("leak_batches", 4096 * 16 * 200);
}

SITE void *
leak_in_threads(void *unused)
{
	for (size_t i = 0; i < 8 * MIB / KIB; i++) {
		KEPT(malloc(KIB));
		temporary(KIB);
	}
	return unused;
}

SITE void
leak_among_many(void)
{
	for (size_t i = 0; i < 4000000; i++)
		temporary(KIB);
	for (size_t i = 0; i < 200000; i++) {
		KEPT(malloc(KIB));
		for (unsigned j = 0; j < 15; j++)
			temporary(KIB);
	}
	plant("leak_among_many", 200000 * KIB);
}

SITE void
leak_for_ever(void)
{
	for (unsigned i = 0; i < 4000; i++) {
		KEPT(malloc(MIB));
		usleep(5000);
	}
}

SITE void
leak_in_handler(int)
{
	KEPT(malloc(MIB)); /* NOLINT(bugprone-signal-handler): raise() calls it. */
}

SITE void
leak_in_fiber(void)
{
	KEPT(malloc(MIB));
}

SITE void
leak_under_generated(void)
{
	KEPT(malloc(MIB));
}

SITE void
leak_beside_loader(void)
{
	KEPT(malloc(MIB));
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

static void
plain(void)
{
	leak_small();
	leak_medium();
	leak_large();
	leak_items();
}

static void
every_kind(void)
{
	pthread_t threads[THREADS];

	plain();
	leak_zeroed();
	leak_grown();
	leak_aligned();
	leak_typed();
	leak_smr_items();
	leak_batches();
	for (size_t i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&threads[i], NULL, leak_in_threads, NULL) == 0);
	for (size_t i = 0; i < THREADS; i++)
		REQUIRE(pthread_join(threads[i], NULL) == 0);
	plant("leak_in_threads", THREADS * 8 * MIB);
	uma_set_bucketdisable(true);
	leak_uncached();
	plant("temporary", 0);
	plant("small_block", 0);
}

static void
named(void)
{
	leak_large();
	leak_inlined();
	leak_oddly_typed();
}

static void
growing(void)
{
	leak_large();
	say_so();
	leak_for_ever();
}

/* Each has a stack of another size, between pages that cannot be read. */
static void
run_fiber(size_t pages)
{
#ifdef __GLIBC__
	const size_t page = (size_t)getpagesize(), bytes = 64 * KIB + pages * page;
	char *guarded = mmap(NULL, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ucontext_t home, fiber;

	REQUIRE(mprotect(guarded + page, bytes, PROT_READ | PROT_WRITE) == 0);
	REQUIRE(getcontext(&fiber) == 0);
	fiber.uc_stack = (stack_t){ .ss_sp = guarded + page, .ss_size = bytes };
	fiber.uc_link = &home;
	makecontext(&fiber, leak_in_fiber, 0);
	REQUIRE(swapcontext(&home, &fiber) == 0 && munmap(guarded, bytes + 2 * page) == 0);
#else
	(void)pages;
	leak_in_fiber();
#endif
}

static void
run_generated(void)
{
#ifdef __x86_64__
	/* push %rbp; mov $8, %ebp; call *%rdi; pop %rbp; ret: no tables, and a bad frame pointer.
	 */
	static const unsigned char code[] = { 0x55, 0xbd, 8, 0, 0, 0, 0xff, 0xd7, 0x5d, 0xc3 };
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(mprotect(memcpy(page, code, sizeof(code)), 1, PROT_READ | PROT_EXEC) == 0);
	((void (*)(void (*)(void)))page)(leak_under_generated);
	munmap(page, 1);
#else
	leak_under_generated();
#endif
}

static void *
keep_loading(void *stop)
{
#ifndef IS_STATIC
	do {
		/* NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint) */
		void *module = dlopen(getenv("MODULE"), RTLD_NOW);

		REQUIRE(module != NULL && dlclose(module) == 0);
	} while (!*(_Atomic bool *)stop);
#endif
	return stop;
}

static void
odd_stacks(void)
{
	static const char *const names[] = { "leak_in_handler", "leak_in_fiber",
		"leak_under_generated", "leak_beside_loader" };
	const size_t rounds = 300;
	_Atomic bool stop = false;
	pthread_t loader;

	signal(SIGUSR1, leak_in_handler);
	REQUIRE(pthread_create(&loader, NULL, keep_loading, &stop) == 0);
	for (size_t i = 0; i < rounds; i++) {
		raise(SIGUSR1);
		run_fiber(i * 7 % 5);
		run_generated();
		leak_beside_loader();
	}
	stop = true;
	REQUIRE(pthread_join(loader, NULL) == 0);
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		plant(names[i], rounds * MIB);
}

/* Each `path` is another stack. */
SITE void
branch(unsigned path, unsigned depth)
{
	if (depth == 0) {
		free(KEPT(malloc(SMALL)));
	} else if (path % 2 == 0) { /* NOLINT(bugprone-branch-clone) */
		branch(path / 2, depth - 1);
		__asm__ volatile("nop");
	} else {
		branch(path / 2, depth - 1);
		__asm__ volatile("nop; nop");
	}
}

static void
overflowing(void)
{
	for (unsigned path = 0; path < 100000; path++)
		branch(path, 60);
	leak_tiny();
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { { "plain", plain }, { "every_kind", every_kind }, { "named", named },
		{ "among_many", leak_among_many }, { "growing", growing },
		{ "odd_stacks", odd_stacks }, { "overflowing", overflowing } };
	const char *manner = argc > 2 ? argv[2] : "";

	zone = uma_zcreate("widgets", 200, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
	smr_zone = uma_zcreate("nodes", 200, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, UMA_ZONE_SMR);
	if (strcmp(manner, "late") == 0)
		say_so();
	while (strcmp(manner, "late") == 0 && access("go", F_OK) != 0) {
		temporary(SMALL);
		uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
		usleep(1000);
	}
	for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0)
			scenes[i].play();
	}
	plant("END", 0);
	if (strcmp(manner, "wait") == 0)
		say_so();
	return argc > 2 ? pause() : 0;
}
