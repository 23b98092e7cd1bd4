/*
 * large.c: blocks of whole pages, from the pool or, with `large=mmap`, from a mapping each.
 */
#include "cache/thread.h"
#include "keg/keg.h"
#include "malloc/block.h"
#include "pool/ledger.h"
#include "pool/pool.h"
#include "pool/purge.h"
#include "process/boot.h"

#define KIND_SHIFT 2

static_assert(KINDS << KIND_SHIFT <= 4 * KIB, "a kind fits below the size in an entry");

static enum kind
kind_in(uintptr_t entry)
{
	return (enum kind)((entry - page_block_bytes(entry)) >> KIND_SHIFT);
}

/* `blocks` is 1 or -1. */
UMA_ALWAYS_INLINE void
count(size_t bytes, int64_t blocks, bool is_request)
{
	struct uma_vcpu *vcpu = vcpu_current();
	struct large_counts *row = &vcpu->large[min_size(
	    excess(floor_log2(bytes - 1) + 1, LARGE_FIRST_LOG2), LARGE_ROWS - 1)];

	if (unlikely(vcpu == &vcpu_placeholder)) {
		tally(&row->used, (uint64_t)blocks);
		tally(&row->bytes, (uint64_t)blocks * bytes);
		tally(&row->requests, is_request);
		return;
	}
	bump(&row->used, (uint64_t)blocks);
	bump(&row->bytes, (uint64_t)blocks * bytes);
	if (is_request)
		bump(&row->requests, 1);
}

/* `old` is the size that the block had, or 0. */
UMA_ALWAYS_INLINE void
set_entry(void *block, size_t old, size_t bytes, enum kind kind, bool is_request)
{
	if (old != 0)
		count(old, -1, false);
	count(bytes, 1, is_request);
	pagemap_set((uintptr_t)block,
	    bytes | (uintptr_t)kind << KIND_SHIFT |
		(conf.large == LARGE_POOL ? PAGE_LARGE : PAGE_MAPPED));
}

/* One block in the making. */
struct attempt {
	struct pool_request request;
	void *block;
};

static bool
try_map(void *arg)
{
	struct attempt *attempt = arg;
	const size_t bytes = attempt->request.bytes;

	purge_dirty(excess(bytes, ledger_room()));
	if (!ledger_charge(bytes))
		return false;
	attempt->block = os_map(0, bytes, attempt->request.align);
	if (attempt->block != NULL && pagemap_cover((uintptr_t)attempt->block, 1)) {
		tally(&pool.outside_bytes, bytes);
		return true;
	}
	if (attempt->block != NULL)
		os_unmap(attempt->block, bytes);
	ledger_refund(bytes);
	return false;
}

static bool
obtain(void *arg)
{
	struct attempt *attempt = arg;

	if (conf.large == LARGE_POOL)
		return (attempt->block = pool_alloc(&attempt->request)) != NULL;
	return try_map(attempt) || pool_escalate(NULL, attempt->request.bytes, try_map, attempt);
}

void *
large_alloc(const struct block_request *request)
{
	const size_t size = max_size(request->size, 1);
	const int flags = request->flags;

	if (size > POOL_MAX_BYTES || request->align > POOL_MAX_BYTES || flags & M_NOVM ||
	    !boot_heap())
		return NULL;
	struct uma_vcpu *vcpu = thread_vcpu();
	const size_t bytes = round_up(size, os_page_size());
	const enum kind kind = flags & M_GROWN
	    ? KIND_GROWN
	    : kind_of_size(flags & M_ZERO ? KIND_ZEROED : KIND_PLAIN, size);
	struct attempt attempt = { .request = { .bytes = bytes,
				       .align = max_size(request->align, os_page_size()),
				       .domain = peek(&thread_bound()->domain),
				       .kind = kind,
				       .flags = (flags & M_ZERO ? POOL_ZERO : 0u) |
					   (flags & M_OPTIONAL ? POOL_OPTIONAL : 0u) } };

	upcall_if_due(IN_ALLOC);
	pool_check_soft_limit();
	if (!obtain(&attempt) &&
	    !(flags & M_WAITOK && pool_escalate("malloc", bytes, obtain, &attempt)))
		return NULL;
	set_entry(attempt.block, 0, bytes, kind, true);
	thread_note_allocated(vcpu, bytes);
	return attempt.block;
}

static void
give_back(void *pages, size_t bytes, enum kind kind)
{
	pool_free(pages, bytes, kind);
	thread_note_freed(thread_vcpu(), bytes);
	upcall_if_due(IN_FREE);
}

void
large_free(void *block, uintptr_t entry)
{
	size_t bytes = page_block_bytes(entry);

	count(bytes, -1, false);
	pagemap_set((uintptr_t)block, 0);
	if (page_kind(entry) == PAGE_LARGE) {
		give_back(block, bytes, kind_in(entry));
		return;
	}
	/* Splitting a mapping can fail, and then the memory at least can go. */
	if (!os_unmap(block, bytes))
		os_advise(block, bytes, OS_PURGE);
	tally(&pool.outside_bytes, -bytes);
	ledger_refund(bytes);
}

/* Only a block that has grown may have slack, which staying must cover. */
bool
large_suits(uintptr_t entry, size_t size)
{
	const size_t old = page_block_bytes(entry);
	const size_t spare =
	    kind_in(entry) == KIND_GROWN ? old / 9 : min_size(old / 9, LEAST_TAIL_BYTES);

	return size <= old && old - size < spare + os_page_size();
}

bool
large_resize(void *block, uintptr_t entry, size_t size)
{
	const size_t old = page_block_bytes(entry), bytes = round_up(size, os_page_size());

	if (page_kind(entry) != PAGE_LARGE)
		return false;
	if (bytes <= old) {
		set_entry(block, old, bytes, kind_in(entry), true);
		if (bytes < old)
			give_back((char *)block + bytes, old - bytes, kind_in(entry));
		return true;
	}
	if (!pool_extend(block, old, bytes))
		return false;
	if (kind_in(entry) != KIND_GROWN)
		density_note_free(
		    kind_in(entry), (struct range){ (uintptr_t)block, (uintptr_t)block + old });
	set_entry(block, old, bytes, KIND_GROWN, true);
	thread_note_allocated(thread_vcpu(), bytes - old);
	return true;
}

void
large_move(char *to, char *from, size_t bytes)
{
	while (bytes >= 2 * MOVE_STEP_BYTES) {
		const uintptr_t entry = pagemap_get((uintptr_t)from);
		const size_t kept =
		    round_down((uintptr_t)from + bytes - MOVE_STEP_BYTES, REGION_BYTES) -
		    (uintptr_t)from;

		contents_copy(to + kept, from + kept, bytes - kept);
		bytes = kept;
		if (page_kind(entry) != PAGE_LARGE || conf.hold_free != 0)
			continue;
		set_entry(from, page_block_bytes(entry), kept, kind_in(entry), false);
		pool_discard(from + kept, page_block_bytes(entry) - kept, kind_in(entry), 0);
	}
	contents_copy(to, from, bytes);
}
