/*
 * divert.c: the way of a block when malloc is diverted: injected failure, checks, and the recorder.
 */
#include "observe/divert.h"

#include "observe/debug/backtrace.h"
#include "observe/debug/mode.h"
#include "observe/trace/recorder.h"
#include "process/boot.h"

enum diversion {
	DECIDED = 1,
	CHECKING = 2,
	RECORDING = 4,
	FAILING = 8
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
	lock_release(&setup_lock);
	if (found != DECIDED)
		class_close_views();
	atomic_store(&diversions, found);
	atomic_store(&heap_is_diverted, found != DECIDED);
	return found;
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

/* These must make no tail call, which would give up the frame that backtraces start from. */
#define KEEP_FRAME() __asm__ volatile("")

void *
heap_alloc_diverted(struct block_request *request)
{
	const unsigned active = current_diversions();

	if (fails(active, request))
		return NULL;
	request->caller = BACKTRACE_ORIGIN;
	void *block = active & CHECKING ? debug_block_alloc(request) : block_alloc(request);

	if (active & RECORDING && block != NULL)
		recorder_note(request->align > MALLOC_ALIGN ? TRACE_ALIGNED
			: request->flags & M_ZERO           ? TRACE_CALLOC
							    : TRACE_MALLOC,
		    block, request->size, request->align);
	KEEP_FRAME();
	return block;
}

void
heap_free_diverted(void *block, unsigned type)
{
	const unsigned active = current_diversions();

	if (active & RECORDING)
		recorder_note(TRACE_FREE, block, 0, 0);
	if (active & CHECKING)
		debug_block_free(
		    block, &(struct block_request){ .type = type, .caller = BACKTRACE_ORIGIN });
	else
		block_free(block);
	KEEP_FRAME();
}

size_t
heap_size_diverted(const void *block)
{
	return current_diversions() & CHECKING ? debug_block_size(block) : block_size(block);
}

void *
heap_resize_diverted(void *block, struct block_request *request)
{
	const unsigned active = current_diversions();

	if (fails(active, request))
		return NULL;
	request->caller = BACKTRACE_ORIGIN;
	if (active & RECORDING)
		recorder_note(TRACE_RESIZE_FROM, block, 0, 0);
	void *resized =
	    active & CHECKING ? debug_block_resize(block, request) : block_resize(block, request);

	if (active & RECORDING && resized != NULL)
		recorder_note(TRACE_RESIZE_TO, resized, max_size(request->size, 1), 0);
	else if (active & RECORDING)
		recorder_note(TRACE_RESIZE_TO, block, 0, 0);
	KEEP_FRAME();
	return resized;
}
