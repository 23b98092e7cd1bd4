/*
 * divert.c: the way of a block when malloc is diverted: injected failure, checks, the recorder
 * and the profiler. The first three close the fast paths, unless only a sample is checked.
 */
#include "observe/divert.h"

#include "observe/debug/backtrace.h"
#include "observe/debug/mode.h"
#include "observe/profile/profile.h"
#include "observe/sampler.h"
#include "observe/trace/recorder.h"
#include "process/boot.h"

enum diversion {
	DECIDED = 1,
	CHECKING = 2,
	RECORDING = 4,
	FAILING = 8,
	PROFILING = 16, /* For good, since its samples outlast it. */
	CHECKING_SOME = 32
};

_Atomic bool heap_is_diverted = true;
static _Atomic unsigned diversions;

static COLD unsigned
decide(void)
{
	unsigned found = DECIDED;

	boot_process();
	if (debug_start())
		found |= CHECKING;
	if (conf.fail_one_in != 0)
		found |= FAILING;
	lock_acquire(&setup_lock, LOCK_SETUP);
	if (recorder_start())
		found |= RECORDING;
	if (profile_follow_settings())
		found |= PROFILING;
	const size_t check_odds = found & CHECKING ? debug.sample : 0;
	if (check_odds > 1)
		found |= CHECKING_SOME;
	const bool rates_changed = sampler_configure(check_odds, peek(&profile.on));

	if (found & (FAILING | RECORDING) || check_odds == 1)
		class_close_views();
	/* Whoever gets a sampled block must find the heap diverted. */
	if (found != DECIDED)
		atomic_store(&heap_is_diverted, true);
	atomic_store(&diversions, found);
	atomic_store(&heap_is_diverted, found != DECIDED);
	lock_release(&setup_lock);
	if (rates_changed)
		sampler_alert_cpus();
	return found;
}

void
divert_note_settings(void)
{
	decide();
}

static inline unsigned
current_diversions(void)
{
	/* Pairs with the store in decide(). */
	unsigned found = atomic_load_explicit(&diversions, memory_order_acquire);

	return likely(found != 0) ? found : decide();
}

/*
 * Decides again, since the loader may have allocated before there was an environment; and takes
 * the trace before any child can. A copy of the library that is not the one in use stays cold.
 */
static void __attribute__((constructor(BOOT_INNER)))
decide_on_load(void)
{
	if (atomic_load(&boot_stage) != BOOT_COLD)
		decide();
}

static inline bool
fails(unsigned active, const struct block_request *request)
{
	return unlikely(active & FAILING) && (request->type != SLOT_NONE || conf.fail_malloc) &&
	    debug_injects_failure(request->flags);
}

static inline size_t
size_of(unsigned active, const void *block)
{
	return active & CHECKING ? debug_block_size(block) : block_size(block);
}

void *
heap_alloc_diverted(struct block_request *request)
{
	const unsigned active = current_diversions();

	if (fails(active, request))
		return NULL;
	const struct draw draw = active & (PROFILING | CHECKING_SOME)
	    ? sampler_draw_block(request)
	    : (struct draw){ .is_checked = active & CHECKING, .index = CLASS_COUNT };
	void *block = draw.is_checked ? debug_block_alloc(request) : block_alloc(request);

	sampler_settle(&draw);
	if (unlikely(draw.profile_odds != 0) && block != NULL)
		block =
		    profile_add_block(block, request, request->flags & M_ZERO ? request->size : 0,
			size_of(active, block), draw.profile_odds);
	if (active & RECORDING && block != NULL)
		recorder_note(request->align > MALLOC_ALIGN ? TRACE_ALIGNED
			: request->flags & M_ZERO           ? TRACE_CALLOC
							    : TRACE_MALLOC,
		    block, request->size, request->align);
	return block;
}

void
heap_free_diverted(void *block, unsigned type)
{
	const unsigned active = current_diversions();

	if (active & RECORDING)
		recorder_note(TRACE_FREE, block, 0, 0);
	sampler_keep_up();
	if (active & PROFILING && usable_size_fast(block) == 0)
		profile_block_freed(block);
	if (active & CHECKING)
		debug_block_free(
		    block, &(struct block_request){ .type = type, .caller = BACKTRACE_ORIGIN });
	else
		block_free(block);
	/* A tail call would give up the frame that the backtrace starts from. */
	__asm__ volatile("");
}

size_t
heap_size_diverted(const void *block)
{
	return size_of(current_diversions(), block);
}

/*
 * To the profile it is a free and an allocation, unless the block stays as it is. A block stays
 * checked or unchecked, but even then its draw must renew a countdown that has ended.
 */
static void *
resize(unsigned active, void *block, const struct block_request *request)
{
	if (!(active & (PROFILING | CHECKING_SOME)))
		return active & CHECKING ? debug_block_resize(block, request)
					 : block_resize(block, request);
	const struct draw draw = sampler_draw_block(request);
	struct sample sample;
	/* First, since another thread may get its address. */
	const bool was_sampled = active & PROFILING && profile_take_block(block, &sample);
	const size_t old = was_sampled || draw.profile_odds != 0 ? size_of(active, block) : 0;
	void *resized =
	    active & CHECKING ? debug_block_resize(block, request) : block_resize(block, request);

	sampler_settle(&draw);
	if (likely(!was_sampled && draw.profile_odds == 0))
		return resized;
	if (resized == NULL || (resized == block && size_of(active, block) == old)) {
		if (was_sampled)
			profile_put_back(block, &sample);
		return resized;
	}
	if (was_sampled)
		profile_count_freed(&sample);
	if (draw.profile_odds == 0)
		return resized;
	return profile_add_block(resized, request, min_size(old, request->size),
	    size_of(active, resized), draw.profile_odds);
}

static NOINLINE void *
resize_diverted(void *block, const struct block_request *request, unsigned active)
{
	if (fails(active, request))
		return NULL;
	if (active & RECORDING)
		recorder_note(TRACE_RESIZE_FROM, block, 0, 0);
	void *resized = resize(active, block, request);

	if (active & RECORDING && resized != NULL)
		recorder_note(TRACE_RESIZE_TO, resized, max_size(request->size, 1), 0);
	else if (active & RECORDING)
		recorder_note(TRACE_RESIZE_TO, block, 0, 0);
	return resized;
}

void *
heap_resize_diverted(void *block, struct block_request *request)
{
	const unsigned active = current_diversions();

	/* A buffer that grows by a few bytes at a time comes here for each. */
	if (active == (DECIDED | PROFILING) && block_suits(block, request->size))
		return block;
	return resize_diverted(block, request, active);
}
