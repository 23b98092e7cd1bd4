/*
 * kmalloc.c: malloc(9): the same blocks as malloc's, counted by type.
 */
#include <uma/kmalloc.h>

#include "api/api.h"
#include "observe/debug/mode.h"
#include "observe/divert.h"
#include "observe/stats/collect.h"
#include "pool/meta.h"
#include "process/boot.h"
#include "vcpu/account.h"

UMA_MALLOC_DEFINE(UMA_M_CACHE, "cache", "caches of no particular subsystem");
UMA_MALLOC_DEFINE(UMA_M_DEVBUF, "devbuf", "buffers of device drivers");
UMA_MALLOC_DEFINE(UMA_M_TEMP, "temp", "short-lived data");

static COLD struct account *
open_account(struct uma_malloc_type *type)
{
	if (!boot_heap())
		return NULL;
	LOCK_SCOPE(&setup_lock, LOCK_SETUP);
	struct account *account = type->account;

	if (account == NULL && (account = meta_alloc(sizeof(*account))) != NULL) {
		name_copy(account->name, type->shortdesc);
		account->slot = slot_take();
		if (account->slot == SLOT_NONE)
			panic("malloc type %s: all slots are taken", account->name);
		slot_publish(account->slot, SLOT_TYPE, account);
		__atomic_store_n(&type->account, account, __ATOMIC_RELEASE);
	}
	return account;
}

/* NULL if there is no memory for it. */
static inline struct account *
account_of(struct uma_malloc_type *type)
{
	struct account *account = __atomic_load_n(&type->account, __ATOMIC_ACQUIRE);

	return likely(account != NULL) ? account : open_account(type);
}

static inline void
add(_Atomic uint64_t *counter, uint64_t amount, bool shared)
{
	if (unlikely(shared))
		tally(counter, amount);
	else
		poke(counter, peek(counter) + amount);
}

enum direction {
	ALLOCATED,
	FREED
};

static inline void
count(struct account *account, size_t bytes, enum direction direction)
{
	struct uma_vcpu *vcpu = vcpu_current();

	if (unlikely(!vcpu_has_table(vcpu)))
		vcpu = thread_vcpu_with_table();
	bool shared = vcpu == NULL;
	struct account_counts *counts = shared ? &account->shared : vcpu_slot(vcpu, account->slot);

	add(direction == ALLOCATED ? &counts->allocs : &counts->frees, 1, shared);
	add(&counts->bytes, direction == ALLOCATED ? bytes : -bytes, shared);
	if (direction == ALLOCATED && bytes <= conf.zone_max) {
		unsigned index = class_of(bytes);
		uint64_t bit = UINT64_C(1) << index % 64;

		if (unlikely(!(peek(&counts->classes[index / 64]) & bit)))
			atomic_fetch_or(&counts->classes[index / 64], bit);
	}
}

static inline size_t
size_of(const void *block)
{
	size_t size = usable_size_fast(block);

	return likely(size != 0) ? size : heap_size(block);
}

static void *
refuse(const struct uma_malloc_type *type, size_t size, int flags)
{
	if (flags & M_WAITOK)
		panic(
		    "malloc type %s: no memory for %zu bytes with M_WAITOK", type->shortdesc, size);
	return NULL;
}

/* Out of line, so that the request takes no room in the fast path's frame. */
static NOINLINE void *
alloc_slow(size_t size, size_t align, int flags, unsigned type)
{
	flags &= ~(M_INTERNAL_FLAGS | (size <= MALLOC_ZONE_MAX ? M_ZERO : 0));
	return heap_alloc(
	    &(struct block_request){ .size = size, .align = align, .flags = flags, .type = type });
}

static inline void *
alloc_typed(size_t size, size_t align, struct uma_malloc_type *type, int flags)
{
	struct account *account = account_of(type);
	void *block = NULL;

	api_check_flags(type->shortdesc, flags);
	if (unlikely(account == NULL))
		return refuse(type, size, flags);
	if (align > MALLOC_ALIGN || !malloc_fast(size, &block))
		block = alloc_slow(size, align, flags, account->slot);
	if (unlikely(block == NULL))
		return refuse(type, size, flags);
	size_t bytes = size_of(block);

	count(account, bytes, ALLOCATED);
	/* All of it, as in the kernel. A block beyond every class has been cleared already. */
	return flags & M_ZERO && size <= MALLOC_ZONE_MAX ? memset(block, 0, bytes) : block;
}

void *
uma_kmalloc(size_t size, struct uma_malloc_type *type, int flags)
{
	return alloc_typed(size, MALLOC_ALIGN, type, flags);
}

void *
uma_kmallocarray(size_t count, size_t size, struct uma_malloc_type *type, int flags)
{
	size_t bytes;

	if (ckd_mul(&bytes, count, size))
		panic("malloc type %s: %zu items of %zu bytes overflow", type->shortdesc, count,
		    size);
	return uma_kmalloc(bytes, type, flags);
}

void *
uma_kmalloc_aligned(size_t size, size_t align, struct uma_malloc_type *type, int flags)
{
	if (!is_power_of_two(align))
		panic(
		    "malloc type %s: alignment %zu is not a power of two", type->shortdesc, align);
	return alloc_typed(size, align, type, flags);
}

static struct account *
account_in_use(struct uma_malloc_type *type)
{
	struct account *account = __atomic_load_n(&type->account, __ATOMIC_ACQUIRE);

	if (unlikely(account == NULL))
		panic("malloc type %s: it has allocated no block to free", type->shortdesc);
	return account;
}

void
uma_kfree(void *block, struct uma_malloc_type *type)
{
	if (block == NULL)
		return;
	struct account *account = account_in_use(type);

	count(account, size_of(block), FREED);
	if (unlikely(!free_fast(block)))
		heap_free(block, account->slot);
}

void
uma_kzfree(void *block, struct uma_malloc_type *type)
{
	if (block != NULL)
		explicit_bzero(block, size_of(block));
	uma_kfree(block, type);
}

void *
uma_krealloc(void *block, size_t size, struct uma_malloc_type *type, int flags)
{
	if (block == NULL)
		return uma_kmalloc(size, type, flags);
	api_check_flags(type->shortdesc, flags);
	size_t old = size_of(block);
	char *resized = heap_resize(block,
	    &(struct block_request){ .size = size,
		.align = MALLOC_ALIGN,
		.flags = flags & ~(M_ZERO | M_INTERNAL_FLAGS),
		.type = account_in_use(type)->slot });

	if (resized == NULL)
		return refuse(type, size, flags);
	size_t bytes = size_of(resized), kept = min_size(old, size);

	if (resized == block && bytes == old)
		return block;
	count(account_in_use(type), old, FREED);
	count(account_in_use(type), bytes, ALLOCATED);
	if (flags & M_ZERO)
		memset(resized + kept, 0, bytes - kept);
	return resized;
}

void *
uma_kreallocf(void *block, size_t size, struct uma_malloc_type *type, int flags)
{
	void *resized = uma_krealloc(block, size, type, flags);

	if (resized == NULL)
		uma_kfree(block, type);
	return resized;
}

size_t
uma_kmalloc_usable_size(const void *block)
{
	return block != NULL ? size_of(block) : 0;
}

size_t
uma_kmalloc_size(size_t size)
{
	boot_process();
	return size <= conf.zone_max ? class_size(class_of(size)) : 0;
}

void
uma_malloc_type_destroy(struct uma_malloc_type *type)
{
	struct account *account = __atomic_exchange_n(&type->account, NULL, __ATOMIC_ACQ_REL);
	struct uma_type_stats stats;

	if (account == NULL)
		return;
	collect_own_type(account, &stats);
	if (stats.in_use != 0)
		debug_report_type_leaks(account->slot);
	slot_hide(account->slot, SLOT_WITHDRAWN);
	if (stats.in_use != 0)
		report(
		    "Warning: memory type %s leaked memory on destroy (%zu allocations, %zu bytes leaked).",
		    stats.name, (size_t)stats.in_use, (size_t)stats.bytes);
	vcpus_clear_slot(account->slot);
	slot_give_back(account->slot);
	meta_free(account);
}
