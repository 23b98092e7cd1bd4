/*
 * large.c: blocks of whole pages, from the pool or, with `large=mmap`, from a mapping each.
 */
#include "cache/thread.h"
#include "keg/keg.h"
#include "malloc/block.h"
#include "pool/ledger.h"
#include "pool/purge.h"
#include "process/boot.h"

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

void *
large_alloc(size_t size, size_t align, int flags)
{
	if (size > POOL_MAX_BYTES || align > POOL_MAX_BYTES || flags & M_NOVM || !boot_heap())
		return NULL;
	struct uma_vcpu *vcpu = thread_vcpu();
	const struct pool_request request = { .bytes = round_up(max_size(size, 1), os_page_size()),
		.align = max_size(align, os_page_size()),
		.domain = peek(&thread_bound()->domain),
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
	pagemap_set((uintptr_t)block,
	    request.bytes | (conf.large == LARGE_POOL ? PAGE_LARGE : PAGE_MAPPED));
	thread_note_allocated(vcpu, request.bytes);
	return block;
}

static void
give_back(void *pages, size_t bytes)
{
	pool_free(pages, bytes);
	thread_note_freed(thread_vcpu(), bytes);
	hook_poll(HOOK_FREE_TIME);
}

void
large_free(void *block, uintptr_t entry)
{
	size_t bytes = page_value(entry);

	pagemap_set((uintptr_t)block, 0);
	if (page_kind(entry) == PAGE_LARGE) {
		give_back(block, bytes);
		return;
	}
	/* Splitting a mapping can fail, and then the memory at least can go. */
	if (!os_unmap(block, bytes))
		os_advise(block, bytes, OS_PURGE);
	tally(&pool.outside_bytes, -bytes);
	ledger_refund(bytes);
}

bool
large_resize(void *block, uintptr_t entry, size_t size)
{
	size_t old = page_value(entry), bytes = round_up(size, os_page_size());

	if (page_kind(entry) != PAGE_LARGE || (bytes > old && !pool_extend(block, old, bytes)))
		return false;
	pagemap_set((uintptr_t)block, bytes | PAGE_LARGE);
	if (bytes < old)
		give_back((char *)block + bytes, old - bytes);
	else
		thread_note_allocated(thread_vcpu(), bytes - old);
	return true;
}
