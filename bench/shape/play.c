/*
 * play.c: plays one shape on whatever malloc this process has, and reports what it held.
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "blocks.h"
#include "common.h"
#include "worker/peak.h"

#define FIRST_NAP_MS 100
#define LARGE_BYTES (8 * MIB)
#define SCATTER 2654435761U /* A prime above any count of slots. */

static struct plan plan;
static struct block *blocks;
static pthread_barrier_t barrier;
static typeof(madvise) *next_madvise;
static atomic_bool mark_is_due; /* At the next MADV_FREE. */

/*
 * VmHWM cannot tell whether pages became lazy before the peak or after it, as when realloc copies
 * a block and then gives up the old one. So the allocator's call is a moment to count.
 */
__attribute__((visibility("default"))) int
madvise(void *address, size_t length, int advice)
{
	if (advice == MADV_FREE && atomic_exchange(&mark_is_due, false))
		peak_mark();
	return next_madvise != NULL ? next_madvise(address, length, advice)
				    : (int)syscall(SYS_madvise, address, length, advice);
}

/* The allocator may want to hear of the program's advice. */
static void __attribute__((constructor))
find_next_madvise(void)
{
	next_madvise = (typeof(next_madvise))dlsym(RTLD_NEXT, "madvise");
}

static void
play_share(const struct step *step, unsigned int thread)
{
	size_t rank = (thread + plan.threads - step->first_thread) % plan.threads;
	size_t start = step->count * rank / step->crew;
	size_t count = rank < step->crew ? step->count * (rank + 1) / step->crew - start : 0;

	for (unsigned int round = 0; round < MAX(1, step->rounds); round++) {
		for (size_t i = 0; i < count; i++) {
			size_t slot = step->first + start +
			    (step->order == ORDER_FIFO          ? i
				    : step->order == ORDER_LIFO ? count - 1 - i
								: i * SCATTER % count);

			if ((step->action == ACTION_GROW || step->action == ACTION_SHRINK) &&
			    blocks[slot].size >= LARGE_BYTES)
				mark_is_due = true;
			block_apply(&blocks[slot], step, slot);
		}
	}
}

static void
report_step(const struct step *step)
{
	struct held now = peak_mark();

	printf("step %zu %zu %zu ", now.bytes, peak_held().bytes, now.lazy);
	plan_print_step(&plan, step);
	putchar('\n');
	mark_is_due = true;
}

static void *
play(void *argument)
{
	unsigned int thread = (unsigned int)(uintptr_t)argument;

	for (const struct step *step = plan.steps; step < plan.steps + plan.count; step++) {
		play_share(step, thread);
		pthread_barrier_wait(&barrier);
		if (thread == 0)
			report_step(step);
		pthread_barrier_wait(&barrier);
	}
	while (thread != 0 && !plan.threads_exit)
		pause();
	return NULL;
}

static void
play_all(void)
{
	unsigned int count = plan.threads;
	pthread_t threads[THREADS_MAX];

	/* Shared, so that it is not counted. */
	blocks = mmap(NULL, plan.slots * sizeof(*blocks), PROT_READ | PROT_WRITE,
	    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (blocks == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map the table of blocks");
	check(pthread_barrier_init(&barrier, NULL, count), "pthread_barrier_init");
	for (uintptr_t i = 1; i < count; i++)
		check(pthread_create(&threads[i], NULL, play, (void *)i), "cannot start a thread");
	play(NULL);
	for (unsigned int i = 1; i < count && plan.threads_exit; i++)
		pthread_join(threads[i], NULL);
}

/* Sleeps, with no call to the allocator, until it holds `enough` or less or the time is up. */
static struct held
rest(unsigned int most_ms, size_t enough)
{
	struct held now = peak_mark();
	unsigned int slept_ms = 0;

	/* The first output tells the driver that a CPU is free. */
	printf("resting %zu\n", now.bytes + now.lazy);
	fflush(stdout);
	while (now.bytes > enough && slept_ms < most_ms) {
		unsigned int nap_ms = MIN(MAX(FIRST_NAP_MS, slept_ms), most_ms - slept_ms);

		sleep_for_ms(nap_ms);
		slept_ms += nap_ms;
		now = peak_mark();
	}
	printf("rest %zu\nslept_ms %u\n", now.bytes, slept_ms);
	return now;
}

int
main(int argc, char **argv)
{
	static char output[64 * KIB];

	if (argc == 5)
		worker_scale = strtod(argv[2], NULL);
	if (argc != 5 || !(worker_scale > 0 && worker_scale <= SCALE_MAX))
		fail("usage: shaper SEED SCALE REST_MS ENOUGH_BYTES");
	setvbuf(stdout, output, _IOFBF, sizeof(output));
	plan_make(&plan, (unsigned int)strtoul(argv[1], NULL, 10), worker_shrink());
	if (plan.threads == 1)
		puts("threads one thread");
	else
		printf("threads %u threads, which %s\n", plan.threads,
		    plan.threads_exit ? "exit but for the first" : "stay");
	play_all();
	struct held at_rest =
	    rest((unsigned int)(strtod(argv[3], NULL) * worker_scale), strtoul(argv[4], NULL, 10));

	printf("peak_lazy %zu\n", peak_held().lazy);
	peak_report(at_rest);
	return EXIT_SUCCESS;
}
