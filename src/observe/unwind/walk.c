/*
 * walk.c: a stack walk, with each return address's step remembered.
 *
 * A step outlives a library that is unloaded, and may then be wrong. So no step is trusted to stay
 * on the stack: the kernel is asked about each page once.
 */
#include "observe/unwind/walk.h"

#include <sys/auxv.h>
#include <unistd.h>

#include "observe/unwind/cfi.h"
#include "pool/pagemap.h"

#define STEPS_LOG2 16
#define FIRST_STEPS \
	4096u /* Only so many are used until they prove too few, to spare page faults. */
#define STEP_BITS 25
/* Above these, arm64 may sign a return address. */
#define PC_MASK (((uintptr_t)1 << ADDRESS_BITS) - 1)
/* Frames hold redzones and unset words, which a comparison may meet. */
#define READS_ANY_FRAME __attribute__((no_sanitize("address", "thread")))

static_assert(PC_MASK / FIRST_STEPS >> (64 - STEP_BITS) == 0,
    "a step fits one word, with the address bits that its index does not give");

SPARSE HIDDEN _Atomic uint64_t walk_steps[1 << STEPS_LOG2];
/* Whole pages of the stack on which this thread last walked. */
static THREAD_LOCAL uintptr_t readable_from, readable_to;

static inline struct step
step_for(uintptr_t pc)
{
	static _Atomic size_t misses, mask = FIRST_STEPS - 1;
	_Atomic uint64_t *entry = &walk_steps[(pc ^ pc >> STEPS_LOG2) & peek(&mask)];
	const uint64_t known = peek(entry), tag = pc / FIRST_STEPS;

	if (likely(known >> STEP_BITS == tag))
		return (struct step){ (uint16_t)known, (uint8_t)(known >> 16), known >> 24 & 1 };
	const struct step step = cfi_step(pc);

	poke(entry,
	    tag << STEP_BITS | (uint64_t)step.is_from_fp << 24 | (uint64_t)step.fp_words << 16 |
		step.words);
	if (tally(&misses, 1) == FIRST_STEPS)
		poke(&mask, COUNT_OF(walk_steps) - 1);
	return step;
}

static NOINLINE bool
learn_readable(uintptr_t origin, uintptr_t end)
{
	const size_t page = os_page_size();

	/* The known pages are kept only if they join up with these. */
	if (origin < readable_from && readable_from - origin <= WALK_MAX_WORDS * sizeof(void *))
		while (origin < readable_from && os_is_readable(readable_from - page))
			readable_from -= page;
	if (origin < readable_from || origin >= readable_to) {
		readable_from = round_down(origin, page);
		readable_to = readable_from + page;
	}
	while (readable_to < end && os_is_readable(readable_to))
		readable_to += page;
	return end <= readable_to;
}

static inline bool
can_read(const struct walk *walk, size_t words)
{
	uintptr_t origin = (uintptr_t)walk->origin, end = origin + words * sizeof(void *);

	return likely(origin >= readable_from && end <= readable_to) || learn_readable(origin, end);
}

/* Both libcs put a thread's variables atop its stack, and the kernel these bytes atop the first. */
static uintptr_t
own_stack_top(void)
{
	static THREAD_LOCAL uintptr_t top;

	if (top == 0)
		top = os_thread_id() == getpid() ? getauxval(AT_RANDOM) : (uintptr_t)&top;
	return top;
}

void
walk_forget_other_stacks(const void *origin)
{
	const uintptr_t top = own_stack_top(), start = (uintptr_t)origin;

	if (readable_from <= top && top < readable_to)
		readable_to = round_up(top + 1, os_page_size());
	else
		readable_from = readable_to = 0;
	if (top - start <= WALK_MAX_WORDS * sizeof(void *) &&
	    (start < readable_from || top >= readable_to))
		learn_readable(start, top + 1);
}

READS_ANY_FRAME void
walk_start(struct walk *walk, const void *origin)
{
	walk->origin = origin;
	walk->sp = STEP_BY_FRAME_POINTER.words;
	walk->fp_at = 0;
	walk->frames[0] = (struct frame){ .pc = walk->origin[1] & PC_MASK, .pc_at = 1 };
	walk->count = 1;
}

READS_ANY_FRAME void
walk_to(struct walk *walk, size_t count)
{
	const uintptr_t *origin = walk->origin;
	size_t sp = walk->sp, fp_at = walk->fp_at, done = walk->count;

	for (uintptr_t pc = walk->frames[done - 1].pc; done < count; done++) {
		struct step step = step_for(pc);
		size_t fp =
		    step.is_from_fp ? (origin[fp_at] - (uintptr_t)origin) / sizeof(void *) : 0;
		size_t next = (step.is_from_fp ? fp : sp) + step.words;

		if (step.words == 0 || next <= sp || next > WALK_MAX_WORDS ||
		    step.fp_words > next || !can_read(walk, next))
			break;
		pc = origin[next - 1] & PC_MASK;
		if (pc == 0)
			break;
		walk->frames[done] = (struct frame){ pc, (uint32_t)next - 1,
			step.is_from_fp ? (uint16_t)fp_at : 0, (uint16_t)fp };
		sp = next;
		if (step.fp_words != 0)
			fp_at = next - step.fp_words;
	}
	walk->sp = sp;
	walk->fp_at = fp_at;
	walk->count = done;
}

/* Each step depends only on what is compared here, and no load waits for another. */
READS_ANY_FRAME bool
walk_leads_to(const struct walk *walk, const struct frame *frames, size_t count)
{
	const uintptr_t *origin = walk->origin;

	if (count < walk->count || !can_read(walk, frames[count - 1].pc_at + (size_t)1))
		return false;
	for (const struct frame *frame = frames; frame < frames + count; frame++)
		if ((origin[frame->pc_at] & PC_MASK) != frame->pc ||
		    (frame->fp != 0 && origin[frame->fp_at] != (uintptr_t)(origin + frame->fp)))
			return false;
	return true;
}
