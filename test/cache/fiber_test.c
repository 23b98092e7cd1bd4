/*
 * fiber_test.c: a fiber that resumes on another thread uses that thread's caches. The threads take
 * turns, so a stale cache shows as the same item twice, and not as a rare race.
 */
#include "support/test.h"

#include <ucontext.h>
#include <uma/malloc.h>
#include <uma/smr.h>

#include "support/zone.h"

#define MOVES 4

static struct carrier {
	ucontext_t context;
	sem_t turn;
} carriers[2];

static ucontext_t fiber;
static unsigned side;
static bool finished;
static void (*fiber_body)(void);
static uma_zone_t zone;

static __attribute__((noinline)) void
move(void)
{
	swapcontext(&fiber, &carriers[side].context);
}

static void
run_body(void)
{
	fiber_body();
	finished = true;
	move();
}

/* Neither thread may be left paused, or in a callback. */
static void
require_ordinary_thread(void)
{
	uma_zone_t probe = plain_zone("probe", 64);

	cache_some(probe);
	REQUIRE(stats_of(probe).cpu_items != 0);
	uma_vcpu_bind(NULL);
}

static void *
carry(void *arg)
{
	struct carrier *self = arg;

	for (semaphore_take(&self->turn, 1); !finished; semaphore_take(&self->turn, 1)) {
		swapcontext(&self->context, &fiber);
		side = !side;
		if (finished)
			break;
		sem_post(&carriers[side].turn);
	}
	require_ordinary_thread();
	sem_post(&carriers[self == carriers].turn);
	return NULL;
}

static void
run_fiber(void (*body)(void))
{
	static char stack[256 * KIB];

	fiber_body = body;
	sem_init(&carriers[0].turn, 0, 1);
	sem_init(&carriers[1].turn, 0, 0);
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&fiber, run_body, 0);
	pthread_t other = start_thread(carry, &carriers[1]);

	carry(&carriers[0]);
	join_thread(other);
}

static void
use_inline_calls(void)
{
	smr_t smr = smr_create("moving", 0, 0);
	void *last = NULL, *last_block = NULL;
	volatile unsigned moves = MOVES; /* Keeps the loop, out of which a compiler would hoist. */

	for (unsigned i = 0; i < moves; i++, move()) {
		void *item = uma_zalloc(zone, M_WAITOK), *block = uma_malloc(64);

		REQUIRE(item != last && block != last_block);
		uma_zfree(zone, last = item);
		uma_mfree(last_block = block);
		smr_enter(smr);
		smr_exit(smr);
		/* It aborts, or never returns, if the section began or ended on the other thread.
		 */
		smr_synchronize(smr);
	}
}

static void
inline_calls_follow_the_fiber(void)
{
	zone = plain_zone("items", 64);
	run_fiber(use_inline_calls);
}

static bool armed;

static int
init_that_moves(void *item, int size, int flags)
{
	(void)item, (void)size, (void)flags;
	if (armed) {
		armed = false;
		move();
	}
	return 0;
}

static void
fini_that_moves(void *item, int size)
{
	init_that_moves(item, size, 0);
}

static int
ctor_that_moves(void *item, int size, void *arg, int flags)
{
	(void)arg;
	return init_that_moves(item, size, flags);
}

/* The thread that the fiber left must have got neither a count nor a bucket. */
static void
require_one_cache(void)
{
	struct uma_snapshot *snapshot = uma_snapshot_take();
	const struct uma_zone_stats *stats = snapshot->zones;

	while (strcmp(stats->name, "moving") != 0)
		stats++;
	const struct uma_cache_stats *cache = &snapshot->caches[stats->first_cache];

	REQUIRE(stats->cache_count == 1);
	REQUIRE(stats->cpu_items == (uint64_t)cache->alloc_items + cache->free_items);
	uma_snapshot_free(snapshot);
}

static void
allocate_and_reclaim(void)
{
	armed = true;
	void *item = uma_zalloc(zone, M_WAITOK);

	REQUIRE(!armed && item != NULL);
	uma_zfree(zone, item);
	cache_some(zone);
	require_one_cache();
	armed = true;
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	REQUIRE(!armed && uma_zone_get_cur(zone) == 0 && uma_zone_memory(zone) == 0);
}

static void
zinit_and_zfini_may_switch_fibers(void)
{
	zone = plain_zone("moving", 64);
	uma_zone_set_zinit(zone, init_that_moves);
	uma_zone_set_zfini(zone, fini_that_moves);
	run_fiber(allocate_and_reclaim);
}

static void
init_and_fini_may_switch_fibers(void)
{
	zone = uma_zcreate(
	    "moving", 64, NULL, NULL, init_that_moves, fini_that_moves, UMA_ALIGN_PTR, 0);
	run_fiber(allocate_and_reclaim);
}

static void
construct_and_free(void)
{
	void *last = NULL;

	for (unsigned i = 0; i < MOVES; i++) {
		armed = true;
		void *item = uma_zalloc(zone, M_WAITOK);

		/* It went to the cache of the thread on which the last call ended. */
		REQUIRE(last == NULL || item == last);
		uma_zfree(zone, last = item);
	}
}

static void
a_ctor_may_switch_fibers(void)
{
	zone = uma_zcreate("moving", 64, ctor_that_moves, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
	run_fiber(construct_and_free);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(inline_calls_follow_the_fiber, DEFAULTS),
		POLICY_TEST(zinit_and_zfini_may_switch_fibers, DEFAULTS),
		POLICY_TEST(init_and_fini_may_switch_fibers, DEFAULTS),
		POLICY_TEST(a_ctor_may_switch_fibers, DEFAULTS),
	};

	return RUN_TESTS(tests);
}
