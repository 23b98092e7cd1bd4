/*
 * large.c: blocks of whole pages, from the pool or, with `large=mmap`, from a mapping each.
 */
#include "cache/thread.h"
#include "keg/keg.h"
#include "malloc/block.h"
#include "pool/contents.h"
#include "pool/ledger.h"
#include "pool/purge.h"
#include "process/boot.h"

#define KIND_SHIFT 2
/* A move gives the old pages back in such steps as it goes, so that there are never two copies. */
#define MOVE_STEP_BYTES (4 * MIB)
/* A shorter tail is not worth a call. */
#define LEAST_TAIL_BYTES (64 * KIB)

static_assert(KINDS << KIND_SHIFT <= 4 * KIB, "a kind fits below the size in an entry");

static enum kind
kind_in(uintptr_t entry)
{
	return (enum kind)((entry - page_block_bytes(entry)) >> KIND_SHIFT);
}

static void
set_entry(void *block, size_t bytes, enum kind kind)
{
	pagemap_set((uintptr_t)block,
	    bytes | (uintptr_t)kind << KIND_SHIFT |
		(conf.large == LARGE_POOL ? PAGE_LARGE : PAGE_MAPPED));
}

static void *
map_once(size_t bytes, size_t align)
{
	if (!ledger_charge(bytes))
		return NULL;
	void *block = os_map(0, bytes, align);

	if (block != NULL && pagemap_cover((uintptr_t)block, 1)) {
		tally(&pool.outside_bytes, bytes);
		return block;
	}
	if (block != NULL)
		os_unmap(block, bytes);
	ledger_refund(bytes);
	return NULL;
}

static void *
obtain(const struct pool_request *request)
{
	void *block;

	if (conf.large == LARGE_POOL)
		return pool_alloc(request);
	for (unsigned attempt = 0;; attempt++) {
		purge_dirty(excess(request->bytes, ledger_room()));
		block = map_once(request->bytes, request->align);
		if (block != NULL || !hook.call(HOOK_EXHAUSTED, request->bytes, attempt))
			return block;
	}
}

static void *
alloc_kind(size_t size, size_t align, int flags, enum kind kind)
{
	if (size > POOL_MAX_BYTES || align > POOL_MAX_BYTES || flags & M_NOVM || !boot_heap())
		return NULL;
	struct uma_vcpu *vcpu = thread_vcpu();
	const struct pool_request request = { .bytes = round_up(max_size(size, 1), os_page_size()),
		.align = max_size(align, os_page_size()),
		.domain = peek(&thread_bound()->domain),
		.kind = kind,
		.flags =
		    (flags & M_ZERO ? POOL_ZERO : 0u) | (flags & M_OPTIONAL ? POOL_OPTIONAL : 0u) };
	void *block;

	hook_poll(HOOK_ALLOC_TIME);
	hook_check_soft_limit();
	for (unsigned attempt = 0; (block = obtain(&request)) == NULL; attempt++) {
		if (!(flags & M_WAITOK))
			return NULL;
		hook_wait_for_memory("malloc", request.bytes, attempt);
	}
	set_entry(block, request.bytes, kind);
	thread_note_allocated(vcpu, request.bytes);
	return block;
}

void *
large_alloc(size_t size, size_t align, int flags)
{
	return alloc_kind(size, align, flags,
	    kind_of_size(flags & M_ZERO ? KIND_ZEROED : KIND_PLAIN, max_size(size, 1)));
}

void *
large_alloc_grown(size_t size, int flags)
{
	return alloc_kind(size, MALLOC_ALIGN, flags, KIND_GROWN);
}

static void
give_back(void *pages, size_t bytes, enum kind kind)
{
	pool_free(pages, bytes, kind);
	thread_note_freed(thread_vcpu(), bytes);
	hook_poll(HOOK_FREE_TIME);
}

void
large_free(void *block, uintptr_t entry)
{
	size_t bytes = page_block_bytes(entry);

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
		set_entry(block, bytes, kind_in(entry));
		if (bytes < old)
			give_back((char *)block + bytes, old - bytes, kind_in(entry));
		return true;
	}
	if (!pool_extend(block, old, bytes))
		return false;
	if (kind_in(entry) != KIND_GROWN)
		density_note_free(
		    kind_in(entry), (struct range){ (uintptr_t)block, (uintptr_t)block + old });
	set_entry(block, bytes, KIND_GROWN);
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
		set_entry(from, kept, kind_in(entry));
		pool_discard(from + kept, page_block_bytes(entry) - kept, kind_in(entry), 0);
	}
	contents_copy(to, from, bytes);
}
