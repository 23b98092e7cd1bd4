/*
 * blocks.c: allocates, uses and checks a shape's blocks. A check reads only what is also used.
 */
#include "blocks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define SPARSE_RUN 64

static size_t
run_at(const struct block *block, size_t offset)
{
	return MIN(block->extent - offset, block->stride == PAGE_BYTES ? PAGE_BYTES : SPARSE_RUN);
}

static void
verify(const struct block *block)
{
	for (size_t offset = 0; offset < block->extent; offset += block->stride)
		if (block->bytes[offset] != block->tag ||
		    block->bytes[offset + run_at(block, offset) - 1] != block->tag)
			fail("a block lost its contents");
}

static void
require_zero(const unsigned char *bytes, size_t length)
{
	static const unsigned char zeros[PAGE_BYTES];

	if (memcmp(bytes, zeros, length) != 0)
		fail("a block from calloc was not zero");
}

/* Writes the runs from the one that holds offset `from`. */
static void
write_runs(struct block *block, struct use use, size_t from)
{
	block->stride = use.stride;
	block->extent = MAX(1, block->size / use.part);
	/* NOLINTNEXTLINE(*DivideZero): a use that writes has a stride. */
	for (size_t offset = from - from % use.stride; offset < block->extent;
	    offset += use.stride) {
		unsigned char *run = block->bytes + offset;

		/* The write comes first, or the check would map the zero page. */
		*(volatile unsigned char *)run = block->tag;
		keep((uintptr_t)run);
		if (block->zero)
			require_zero(run + 1, run_at(block, offset) - 1);
		memset(run, block->tag, run_at(block, offset));
	}
	block->zero = false;
}

static void
use_block(struct block *block, struct use use, size_t from)
{
	if (use.only_read) {
		for (size_t offset = 0; block->zero && offset < block->size; offset += use.stride)
			require_zero(block->bytes + offset, MIN(SPARSE_RUN, block->size - offset));
	} else if (use.part != 0) {
		write_runs(block, use, use.stride == block->stride ? from : 0);
	}
}

/* The whole pages inside the block. A kernel without huge pages refuses that advice. */
static void
advise(const struct block *block, int advice)
{
	size_t page = (size_t)getpagesize(), lead = -(uintptr_t)block->bytes % page;

	if (block->size >= lead + page &&
	    madvise(block->bytes + lead, (block->size - lead) / page * page, advice) != 0 &&
	    advice != MADV_HUGEPAGE)
		check(errno, "madvise");
}

static void
allocate(struct block *block, const struct step *step, size_t slot)
{
	const struct habit *habit = &step->habit;
	size_t size = plan_size(step, slot);
	void *bytes = NULL;

	if (habit->call == CALL_ALIGNED)
		check(posix_memalign(&bytes, size < PAGE_BYTES ? CACHE_LINE : PAGE_BYTES, size),
		    "posix_memalign");
	else
		bytes = habit->call == CALL_CALLOC ? calloc(1, size) : malloc(size);
	if (bytes == NULL)
		fail("an allocation failed");
	*block = (struct block){ .bytes = bytes,
		.size = (uint32_t)size,
		.tag = (unsigned char)(1 + (slot + step->salt) % 255),
		.zero = habit->call == CALL_CALLOC };
	if (habit->huge && size >= 2 * MIB)
		advise(block, MADV_HUGEPAGE);
	use_block(block, habit->use, 0);
}

static void
release(struct block *block)
{
	verify(block);
	free(block->bytes);
	block->bytes = NULL;
}

static void
resize(struct block *block, size_t size)
{
	block->bytes = realloc(block->bytes, size);
	if (block->bytes == NULL)
		fail("a reallocation failed");
	block->zero &= size <= block->size;
	block->size = (uint32_t)size;
	block->extent = MIN(block->extent, block->size);
	verify(block);
}

void
block_apply(struct block *block, const struct step *step, size_t slot)
{
	if (step->action == ACTION_FILL && block->bytes == NULL)
		allocate(block, step, slot);
	if (block->bytes == NULL || plan_picks(step, slot) == (step->action == ACTION_FREE))
		return;
	switch (step->action) {
	case ACTION_FILL:
		break;
	case ACTION_CHURN:
		release(block);
		allocate(block, step, slot);
		break;
	case ACTION_TOUCH:
		verify(block);
		use_block(block, step->habit.use, 0);
		break;
	case ACTION_GROW:
		resize(block, block->size + block->size / 2);
		use_block(block, step->habit.use, block->extent);
		break;
	case ACTION_SHRINK:
		resize(block, MAX(1, block->size / step->divisor));
		break;
	case ACTION_DISCARD:
		verify(block);
		advise(block, MADV_DONTNEED);
		block->extent = 0;
		break;
	case ACTION_FREE:
		release(block);
		break;
	}
}
