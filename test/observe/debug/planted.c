/*
 * planted.c: `planted CASE zone|malloc|type SIZE` commits one bug, or none. Tests look for the
 * names of make_it(), drop_it() and their callers in its reports.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <uma/kmalloc.h>
#include <uma/malloc.h>
#include <uma/smr.h>
#include <unistd.h>

#include "support/require.h"

#define NAMED static __attribute__((noinline, used))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define COUNT 3000u

static UMA_MALLOC_DEFINE(M_APPLES, "apples", "");
static UMA_MALLOC_DEFINE(M_PEARS, "pears", "");

static size_t size = 40;
static uma_zone_t zone; /* Or else malloc. */
static struct uma_malloc_type *type;
static volatile char sink;

static uma_zone_t
zone_named(const char *name, uint32_t flags)
{
	return uma_zcreate(name, size, NULL, NULL, NULL, NULL, UMA_ALIGN_CHAR, flags);
}

NAMED char *
make_it(void)
{
	char *made = zone != NULL ? uma_zalloc(zone, M_WAITOK)
	    : type != NULL        ? uma_kmalloc(size, type, M_WAITOK)
				  : uma_malloc(size);

	REQUIRE(made != NULL);
	return made;
}

NAMED void
drop_it(void *made)
{
	if (zone != NULL)
		uma_zfree(zone, made);
	else if (type != NULL)
		uma_kfree(made, type);
	else
		uma_mfree(made);
	KEEP_FRAME();
}

NAMED char *
dangling(void)
{
	char *made = make_it();

	drop_it(made);
	return made;
}

static void
free_twice(void)
{
	drop_it(dangling());
}

static void
free_twice_after_reuse(void)
{
	char *stale = dangling();

	for (unsigned i = 0; i < 10; i++)
		make_it();
	drop_it(stale);
}

static void
free_inside(void)
{
	drop_it(make_it() + 16);
}

static void
free_foreign(void)
{
	static alignas(64) char foreign[64];

	drop_it(make_it());
	drop_it(foreign);
}

static void
free_to_other_zone(void)
{
	uma_zfree(zone_named("others", 0), make_it());
}

static void
free_to_secondary(void)
{
	uma_zfree(uma_zsecond_create("second", NULL, NULL, NULL, NULL, zone), make_it());
}

static void
free_to_malloc(void)
{
	uma_mfree(make_it());
}

static void
free_to_other_type(void)
{
	uma_kfree(uma_kmalloc(1, M_PEARS, M_WAITOK), M_PEARS);
	uma_kfree(make_it(), M_PEARS);
}

static void
free_batch_twice(void)
{
	void *items[4];

	REQUIRE(uma_zalloc_batch(zone, items, 3, M_WAITOK) == 3);
	items[3] = items[1];
	uma_zfree_batch(zone, items, 4);
}

static void
retire_twice(void)
{
	uma_zone_t shared = zone_named("shared", UMA_ZONE_SMR);
	void *item = uma_zalloc_smr(shared, M_WAITOK);

	uma_zfree_smr(shared, item);
	uma_zfree_smr(shared, item);
}

static void
free_twice_then_reclaim(void)
{
	make_it();
	free_twice();
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
}

static void
realloc_freed(void)
{
	REQUIRE(uma_realloc(dangling(), 2 * size) != NULL);
}

static void
write_freed_then_exit(void)
{
	((volatile char *)dangling())[size - 1] = 42;
}

static void
write_freed(void)
{
	write_freed_then_exit();
	make_it();
	_exit(EXIT_SUCCESS);
}

static void
write_freed_then_reclaim(void)
{
	write_freed_then_exit();
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	_exit(EXIT_SUCCESS);
}

static void
write_moved(void)
{
	volatile char *old = make_it();

	REQUIRE(uma_realloc((char *)old, 100 * size) != NULL);
	old[0] = 42;
}

static void
write_past_end_then_exit(void)
{
	((volatile char *)make_it())[size] = 42;
}

static void
write_past_end(void)
{
	volatile char *made = make_it();

	made[size] = 42;
	drop_it((char *)made);
	_exit(EXIT_SUCCESS);
}

static void
write_past_many_ends(void)
{
	char *made[COUNT];

	for (unsigned i = 0; i < COUNT; i++)
		made[i] = make_it();
	for (unsigned i = 0; i < COUNT; i++) {
		made[i][size] = 42;
		drop_it(made[i]);
	}
}

static char *pair[2];

NAMED char *
make_the_other(void)
{
	char *made = make_it();

	KEEP_FRAME();
	return made;
}

/* Two neighbours, of which the upper comes from make_the_other(). Returns the gap between them. */
static size_t
make_pair(void)
{
	for (unsigned i = 0; i < COUNT; i++) {
		pair[0] = make_it();
		pair[1] = make_the_other();
		if (i % 2 != 0) {
			pair[1] = make_the_other();
			pair[0] = make_it();
		}
		if (pair[1] > pair[0] && (size_t)(pair[1] - pair[0]) < 2 * size + 32)
			return (size_t)(pair[1] - pair[0]) - size;
	}
	abort();
}

static void
write_before_start(void)
{
	volatile char *made = make_it();

	made[-1] = 42;
	drop_it((char *)made);
	_exit(EXIT_SUCCESS);
}

static void
write_before_start_then_free_neighbour(void)
{
	make_pair();
	pair[1][-1] = 42;
	drop_it(pair[0]);
}

static void
underrun_then_free_neighbour(void)
{
	const size_t gap = make_pair();

	memset(pair[1] - gap + 1, 42, gap - 1);
	drop_it(pair[0]);
}

static void
underrun_into_freed_neighbour(void)
{
	const size_t gap = make_pair();

	drop_it(pair[0]);
	memset(pair[1] - gap - 1, 42, gap + 1);
	make_it();
}

static void
overrun_then_free_neighbour(void)
{
	const size_t gap = make_pair();

	memset(pair[0] + size, 42, gap - 1);
	drop_it(pair[1]);
}

static void
overrun_the_whole_gap(void)
{
	const size_t gap = make_pair();

	memset(pair[0] + size, 42, gap);
	drop_it(pair[1]);
}

/* It leaves 5 blocks from one place and 3 from another, behind temporaries. */
static void
leak_at_exit(void)
{
	for (volatile unsigned i = 0; i < 3; i++)
		make_it();
	for (volatile unsigned i = 0; i < 5; i++) {
		make_the_other();
		dangling();
	}
}

static void *
use_for_ever(void *unused)
{
	for (;;)
		dangling();
	return unused;
}

static void
leak_beside_a_thread(void)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, use_for_ever, NULL) == 0);
	leak_at_exit();
}

static void
free_twice_as_a_daemon(void)
{
	REQUIRE(chdir("/") == 0);
	for (int fd = 0; fd < 1024; fd++)
		close(fd);
	free_twice();
}

static void
read_freed(void)
{
	sink = *(volatile char *)dangling();
}

static void
read_unset(void)
{
	if (*(volatile char *)make_it() == 7)
		puts("seven");
}

static void
leak(void)
{
	for (volatile unsigned i = 0; i < 3; i++) /* Unrolled, it would be three places. */
		make_it();
	if (zone != NULL)
		uma_zdestroy(zone);
	else
		uma_malloc_type_destroy(type);
}

/* The second type takes the first one's slot. */
static void
leak_then_use_another_type(void)
{
	leak();
	type = M_PEARS;
	drop_it(make_it());
	uma_malloc_type_destroy(type);
}

/* Two paths to one call, at one depth of the stack, that differ only far from it. */
NAMED char *
descend(unsigned levels)
{
	volatile char variable[16 + levels];
	char *made = levels > 0 ? descend(levels - 1) : make_it();

	variable[0] = 0;
	sink = variable[0];
	return made;
}

NAMED char *
by_the_left(void)
{
	char *made = descend(6);

	sink = 1;
	return made;
}

NAMED char *
by_the_right(void)
{
	char *made = descend(6);

	sink = 2;
	return made;
}

static void
free_twice_by_the_right(void)
{
	drop_it(by_the_left());
	char *made = by_the_right();

	drop_it(made);
	drop_it(made);
}

static int
compare_and_free_twice(const void *a, const void *b)
{
	free_twice();
	return a != b;
}

NAMED void
free_twice_under_libc(void)
{
	qsort((int[]){ 2, 1 }, 2, sizeof(int), compare_and_free_twice);
	KEEP_FRAME();
}

static void
allocate_in_handler(int number)
{
	(void)number;
	drop_it(make_it());
}

static void
raise_and_free_twice(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = allocate_in_handler }, NULL);
	raise(SIGUSR1);
	free_twice();
}

/* The page above the stack cannot be read. */
static void
free_twice_in_coroutine(void)
{
#ifdef __GLIBC__
	const size_t bytes = 256 << 10;
	char *stack = mmap(NULL, 2 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ucontext_t context;

	drop_it(make_it());
	REQUIRE(mprotect(stack, bytes, PROT_READ | PROT_WRITE) == 0 && getcontext(&context) == 0);
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = bytes };
	makecontext(&context, raise_and_free_twice, 0);
	setcontext(&context);
#else /* musl has no makecontext(), which leaves the signal. */
	drop_it(make_it());
	raise_and_free_twice();
#endif
}

static void
print_failures(void)
{
	for (unsigned i = 0; i < COUNT; i++) {
		drop_it(make_it());
		void *made =
		    zone != NULL ? uma_zalloc(zone, M_NOWAIT) : uma_kmalloc(size, type, M_NOWAIT);

		putchar(made == NULL ? 'x' : '.');
		drop_it(made);
	}
	REQUIRE(zone == NULL || uma_zone_get_cur(zone) == 0);
}

static void
print_malloc_failures(void)
{
	char marks[COUNT];

	for (unsigned i = 0; i < COUNT; i++)
		marks[i] = uma_malloc(size) == NULL ? 'x' : '.';
	REQUIRE(write(STDOUT_FILENO, marks, COUNT) == COUNT);
	_exit(EXIT_SUCCESS); /* gcov allocates at exit, and does not check for NULL. */
}

/* Only a checked block has exactly the size that was asked for. */
static void
print_checked(void)
{
	for (unsigned i = 0; i < COUNT; i++)
		putchar(uma_malloc_usable_size(make_it()) == size ? 'x' : '.');
}

/* Its init gives it a buffer that nothing else points to, and puts it on a list. */
struct object {
	struct object *next, **link;
	char *buffer;
};

static struct object *objects;

static int
object_init(void *memory, int bytes, int flags)
{
	struct object *object = memory;

	(void)bytes, (void)flags;
	*object = (struct object){ objects, &objects, strdup("buffer") };
	if (objects != NULL)
		objects->link = &object->next;
	objects = object;
	return 0;
}

static void
object_fini(void *memory, int bytes)
{
	struct object *object = memory;

	(void)bytes;
	if (object->next != NULL)
		object->next->link = object->link;
	*object->link = object->next;
	free(object->buffer);
}

static void
cycle_objects(uma_zone_t of)
{
	struct object *held[100];

	for (unsigned round = 0; round < 3; round++) {
		for (unsigned i = 0; i < 100; i++) {
			held[i] = uma_zalloc(of, M_WAITOK);
			REQUIRE(strcmp(held[i]->buffer, "buffer") == 0);
		}
		for (unsigned i = 0; i < 100; i++)
			uma_zfree(of, held[i]);
		for (const struct object *each = objects; each != NULL; each = each->next)
			REQUIRE(each->buffer[0] == 'b');
		if (round == 0)
			uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	}
}

static int
refusing_ctor(void *memory, int bytes, void *arg, int flags)
{
	(void)flags;
	memset(memory, 1, (size_t)bytes);
	return arg != NULL;
}

static void
reading_dtor(void *memory, int bytes, void *arg)
{
	(void)arg;
	REQUIRE(((char *)memory)[bytes - 1] == 1);
}

static void
use_callbacks(void)
{
	uma_zone_t plain = zone_named("plain", 0);
	uma_zone_t second =
	    uma_zsecond_create("second", NULL, NULL, object_init, object_fini, plain);
	uma_zone_t built = uma_zcreate("built", 13, refusing_ctor, reading_dtor, NULL, NULL, 0, 0);
	uma_zone_t shared =
	    uma_zcreate("shared", 13, refusing_ctor, reading_dtor, NULL, NULL, 0, UMA_ZONE_SMR);
	void *pin = uma_zalloc(plain, M_WAITOK);

	uma_zfree(plain, uma_zalloc(plain, M_WAITOK));
	uma_zone_reclaim(plain, UMA_RECLAIM_DRAIN_CPU);
	cycle_objects(second);
	uma_zdestroy(second);
	uma_zfree(plain, pin);
	uma_zdestroy(plain);
	cycle_objects(uma_zcreate("objects", sizeof(struct object), NULL, NULL, object_init,
	    object_fini, UMA_ALIGN_PTR, 0));
	objects = NULL;
	for (unsigned i = 0; i < COUNT; i++) {
		char *item = uma_zalloc_smr(shared, M_WAITOK);

		uma_zfree(built, uma_zalloc_arg(built, i % 2 ? built : NULL, M_WAITOK));
		uma_zfree_smr(shared, item);
		REQUIRE(i > 0 || item[0] == 1);
	}
	uma_zdestroy(built);
	uma_zdestroy(shared);
}

static void
use_flags(void)
{
	uma_zone_t zeroed = zone_named("zeroed", UMA_ZONE_ZINIT);
	uma_zone_t stable = zone_named("stable", UMA_ZONE_NOFREE);
	char *item = uma_zalloc(stable, M_WAITOK | M_ZERO);
	uint64_t *counter = uma_zalloc_pcpu(pcpu_zone_8, M_WAITOK | M_ZERO);

	uma_zfree(stable, item);
	REQUIRE(item[0]++ == 0);
	for (unsigned i = 0; i < 2; i++) {
		item = uma_zalloc(zeroed, M_WAITOK);
		REQUIRE(item[size - 1] == 0);
		uma_zfree(zeroed, item);
	}
	REQUIRE(*zpcpu_get_cpu(counter, uma_ncpus() - 1) == 0);
	uma_zfree_pcpu(pcpu_zone_8, counter);
}

static void *
use_blocks(void *unused)
{
	char *grown = NULL;

	for (size_t bytes = 1; bytes < (3u << 20); bytes += bytes / 3 + 1) {
		size_t align = (size_t)16 << bytes % 14;
		char *zeroed = uma_calloc(1, bytes), *aligned = uma_memalign(align, bytes);

		grown = uma_realloc(grown, bytes);
		REQUIRE(
		    zeroed != NULL && zeroed[bytes - 1] == 0 && (uintptr_t)aligned % align == 0);
		REQUIRE(bytes == 1 || grown[0] == 5);
		memset(grown, 5, uma_malloc_usable_size(grown));
		memset(zeroed, 6, bytes);
		uma_mfree(zeroed);
		uma_mfree(aligned);
	}
	uma_mfree(uma_realloc(grown, 1u << 20));
	return unused;
}

static void
use_well(void)
{
	static char **volatile kept;

	use_callbacks();
	use_flags();
	use_blocks(NULL);
	kept = uma_kmalloc(1u << 20, M_APPLES, M_WAITOK);
	kept[1000] = strdup("known only to a block");
}

static void *exchange[64];

static void *
trade(void *unused)
{
	for (unsigned i = 0; i < 10 * COUNT; i++)
		drop_it(__atomic_exchange_n(
		    &exchange[i * 7 % 64], memset(make_it(), 1, size), __ATOMIC_ACQ_REL));
	return use_blocks(unused);
}

static void
use_threads_and_fork(void)
{
	const unsigned forks = IS_EMULATED() ? 0 : 10;
	pthread_t threads[3];
	int status;

	for (unsigned i = 0; i < 3; i++)
		REQUIRE(pthread_create(&threads[i], NULL, trade, NULL) == 0);
	for (unsigned i = 0; i < forks; i++) {
		if (fork() == 0) {
			drop_it(make_it());
			exit(EXIT_SUCCESS);
		}
		REQUIRE(wait(&status) > 0 && status == 0);
	}
	for (unsigned i = 0; i < 3; i++)
		REQUIRE(pthread_join(threads[i], NULL) == 0);
}

static void *
use_blocks_and_sign(void *thread_id)
{
	*(long *)thread_id = syscall(SYS_gettid);
	return use_blocks(NULL);
}

/* A second thread's slow paths start the helper, which outlasts it. */
static void
write_past_end_after_a_thread(void)
{
	pthread_t thread;
	long thread_id;

	write_past_end_then_exit();
	REQUIRE(pthread_create(&thread, NULL, use_blocks_and_sign, &thread_id) == 0);
	REQUIRE(pthread_join(thread, NULL) == 0);
	/* The kernel counts a thread for a while after it can be joined. */
	while (syscall(SYS_tgkill, getpid(), thread_id, 0) == 0)
		usleep(1000);
}

static void
reuse_the_budget(void)
{
	for (unsigned i = 0; i < 8; i++)
		drop_it(make_it());
	REQUIRE(uma_zalloc(zone_named("giants", 0), M_NOWAIT) != NULL);
}

/* clang-format off */
#define CASE(name) { #name, name }
/* clang-format on */

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = { CASE(free_twice), CASE(free_twice_after_reuse), CASE(free_twice_then_reclaim),
	CASE(free_inside), CASE(free_foreign), CASE(free_to_other_zone), CASE(free_to_secondary),
	CASE(free_to_malloc), CASE(free_to_other_type), CASE(free_batch_twice), CASE(retire_twice),
	CASE(realloc_freed), CASE(write_freed), CASE(write_freed_then_exit),
	CASE(write_freed_then_reclaim), CASE(write_moved), CASE(write_past_end),
	CASE(write_past_end_then_exit), CASE(write_past_many_ends), CASE(read_freed),
	CASE(read_unset), CASE(leak), CASE(free_twice_by_the_right), CASE(free_twice_under_libc),
	CASE(free_twice_in_coroutine), CASE(print_failures), CASE(print_malloc_failures),
	CASE(print_checked), CASE(use_well), CASE(use_threads_and_fork), CASE(reuse_the_budget),
	CASE(write_before_start), CASE(write_before_start_then_free_neighbour),
	CASE(underrun_then_free_neighbour), CASE(underrun_into_freed_neighbour),
	CASE(overrun_then_free_neighbour), CASE(overrun_the_whole_gap), CASE(leak_at_exit),
	CASE(leak_beside_a_thread), CASE(free_twice_as_a_daemon), CASE(leak_then_use_another_type),
	CASE(write_past_end_after_a_thread) };

int
main(int argc, char **argv)
{
	REQUIRE(argc == 4);
	size = strtoul(argv[3], NULL, 10);
	if (strcmp(argv[2], "zone") == 0)
		zone = zone_named("widgets", 0);
	if (strcmp(argv[2], "type") == 0)
		type = M_APPLES;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return EXIT_SUCCESS;
		}
	}
	return EXIT_FAILURE;
}
