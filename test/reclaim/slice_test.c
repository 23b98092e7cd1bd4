/*
 * slice_test.c: long reclaim stops when its slice is over, and later calls finish it.
 */
#include "os/slice.h"

#include "malloc/class.h"
#include "reclaim/reclaim.h"
#include "support/heap.h"

#define HEAP (64 * MIB)
#define STEP (8 * MIB) /* More than any one step releases. */

/* Returns how much was released by a tick whose slice was over from the start. */
static size_t
tick_without_time(void)
{
	const uint64_t before = heap_now().released_bytes;

	thread_pause();
	slice_begin(SLICE_US);
	slice_use_up();
	idle_tick(REACH_PLAIN_ZONES, false);
	slice_lift();
	thread_resume();
	return heap_now().released_bytes - before;
}

static void
hollowing(void)
{
	skip_with_larger_pages(); /* Each would keep a survivor. */
	for (void *chain = chain_make(HEAP, 2 * KIB); chain != NULL;) {
		chain = *(void **)chain;
		chain_shorten(&chain, 15);
	}
	struct keg *keg = class_zone(class_of(2 * KIB))->keg;

	slice_begin(SLICE_US);
	slice_use_up();
	assert_true(keg_hollow(keg, KEG_DRAIN_ALL, SIZE_MAX));
	slice_lift();
	assert_in_range(heap_now().released_bytes, 1, STEP);
	uma_clock_step(3 * TICK_MS);
	assert_in_range(free_bytes(), 0, HEAP / 2);
}

static void
purging(void)
{
	uma_mfree(chain_make(HEAP, HEAP));
	uma_clock_step(TICK_MS);
	assert_true(free_bytes() >= HEAP);
	assert_in_range(tick_without_time(), 0, STEP);
	assert_int_equal(timer_due_ms(), 0);
	uma_clock_step(0);
	assert_false(idle_tick_is_unfinished());
	assert_in_range(free_bytes(), 0, STEP);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		POLICY_TEST(hollowing, ""),
		POLICY_TEST(purging, "keep_free=1G"),
	};

	return RUN_TESTS(tests);
}
