/*
 * model.c: the model knows what the caller holds, so it knows each zone's count, when an allocation
 * may fail, and how many bytes of the pool lie outside slabs.
 */
#include "model.h"

#include <string.h>
#include <uma/conf.h>
#include <uma/kmalloc.h>
#include <uma/malloc.h>
#include <uma/policy.h>
#include <uma/pressure.h>
#include <uma/stats.h>
#include <uma/vcpu.h>

#include "conf/conf.h"
#include "keg/slab.h"
#include "life.h"
#include "scatter.h"
#include "support/block.h"
#include "support/require.h"
#include "validate.h"

#define CPUS 5
#define SUBJECTS 6
#define MOST_ITEMS 3000
#define MOST_AT_ONCE 1200
#define MOST_ZONE_BYTES (2 * MIB)
#define BLOCKS 200
#define FILLED_BYTES (16 * KIB) /* Of a longer block, only this much at each end. */

enum zone_kind {
	KIND_KEG,
	KIND_SECONDARY,
	KIND_CACHE,
	KIND_ALLOCF,
	KIND_KVA,
	KIND_PCPU,
	ZONE_KINDS
};

/* A zone under test. */
struct subject {
	uma_zone_t zone;
	enum zone_kind kind;
	struct subject *primary;
	size_t size, align, limit, secondaries;
	uint32_t flags;
	unsigned stages;
	size_t count;
	unsigned char *items[MOST_ITEMS];
};

struct block {
	unsigned char *base;
	size_t bytes;
	unsigned char byte;
	bool typed;
};

static UMA_MALLOC_DEFINE(model_type, "model", "blocks of the model");
static const struct model_options *options;
static struct random *dice;
static struct subject subjects[SUBJECTS];
static struct block blocks[BLOCKS];
static uma_vcpu_t cpus[CPUS];
static size_t bytes_outside_kegs, borrowed;
static bool must_succeed, may_lack_memory;

static size_t
below(size_t bound)
{
	return random_below(dice, bound);
}

static bool
one_in(size_t times)
{
	return below(times) == 0;
}

/* From 1 to `most`, with small numbers as likely as large ones. */
static size_t
some(size_t most)
{
	return 1 + below(min_size((size_t)2 << below(floor_log2(most) + 1), most));
}

/* Until an mmap fails, unless there is a budget. */
static void
expect_memory(void)
{
	may_lack_memory = conf.memory_limit != 0;
}

static bool
inject(enum os_call call)
{
	bool fails = !must_succeed && options->fault(call);

	may_lack_memory |= fails && call == OS_MMAP;
	return fails;
}

static void
fill(unsigned char *base, size_t bytes, unsigned char byte)
{
	size_t part = min_size(bytes, FILLED_BYTES);

	memset(base, byte, part);
	memset(base + bytes - part, byte, part);
}

static bool
is_filled(const unsigned char *base, size_t bytes, unsigned char byte)
{
	size_t part = min_size(bytes, FILLED_BYTES);

	return block_is_filled(base, part, byte) &&
	    block_is_filled(base + bytes - part, part, byte);
}

static unsigned char
byte_for(const void *item)
{
	return (unsigned char)((uintptr_t)item % 251 + 1);
}

static int
import_items(void *arg, void **store, int count, int domain, int flags)
{
	const struct subject *subject = arg;

	(void)domain, (void)flags;
	count = (int)some((size_t)count);
	for (int i = 0; i < count; i++)
		REQUIRE((store[i] = malloc(subject->size)) != NULL);
	borrowed += (size_t)count;
	return count;
}

static void
release_items(void *arg, void **store, int count)
{
	(void)arg;
	for (int i = 0; i < count; i++)
		free(store[i]);
	borrowed -= (size_t)count;
}

static void *
alloc_slab(uma_zone_t zone, vm_size_t size, int domain, uint8_t *flag, int wait)
{
	void *slab = NULL;

	(void)zone, (void)domain;
	REQUIRE(posix_memalign(&slab, os_page_size(), size) == 0);
	*flag = UMA_SLAB_PRIV;
	borrowed++;
	return memset(slab, wait & M_ZERO ? 0 : 0xee, size);
}

static void
free_slab(void *slab, vm_size_t size, uint8_t flag)
{
	(void)size;
	REQUIRE(flag == UMA_SLAB_PRIV);
	free(slab);
	borrowed--;
}

static uint32_t
choose_flags(const struct subject *subject)
{
	static const uint32_t any[] = { UMA_ZONE_UNMANAGED, UMA_ZONE_NOTRIM, UMA_ZONE_NOBUCKET,
		UMA_ZONE_MAXBUCKET, UMA_ZONE_ROUNDROBIN, UMA_ZONE_FIRSTTOUCH };
	static const uint32_t keg_only[] = { UMA_ZONE_ZINIT, UMA_ZONE_CONTIG, UMA_ZONE_MALLOC,
		UMA_ZONE_VM, UMA_ZONE_CACHESPREAD, UMA_ZONE_NODUMP,
		UMA_ZONE_ZINIT | UMA_ZONE_MALLOC };
	uint32_t flags = one_in(2) ? any[below(COUNT_OF(any))] : 0;

	if (subject->kind == KIND_PCPU)
		return flags | UMA_ZONE_PCPU;
	if (subject->kind != KIND_CACHE && one_in(2))
		flags |= keg_only[below(COUNT_OF(keg_only))];
	if (subject->kind == KIND_KEG && one_in(16))
		flags |= UMA_ZONE_NOFREE;
	return flags | (one_in(5) ? UMA_ZONE_SMR : 0);
}

static void
make_zone(struct subject *subject)
{
	bool ctor = subject->stages & STAGE_CTOR, zinit = subject->stages & STAGE_ZINIT;
	bool init = subject->stages & STAGE_INIT;

	if (subject->kind == KIND_SECONDARY) {
		subject->zone = uma_zsecond_create("second", ctor ? life_ctor : NULL,
		    ctor ? life_dtor : NULL, NULL, NULL, subject->primary->zone);
	} else if (subject->kind == KIND_CACHE) {
		subject->zone = uma_zcache_create("cache", (int)subject->size,
		    ctor ? life_ctor : NULL, ctor ? life_dtor : NULL, NULL, NULL, import_items,
		    release_items, subject, (int)subject->flags);
	} else {
		subject->zone = uma_zcreate("keg", subject->size, ctor ? life_ctor : NULL,
		    ctor ? life_dtor : NULL, init ? life_init : NULL, init ? life_fini : NULL,
		    (int)subject->align - 1, subject->flags);
	}
	if (zinit) {
		uma_zone_set_zinit(subject->zone, life_zinit);
		uma_zone_set_zfini(subject->zone, life_zfini);
	}
	if (subject->kind == KIND_ALLOCF) {
		uma_zone_set_allocf(subject->zone, alloc_slab);
		uma_zone_set_freef(subject->zone, free_slab);
	}
}

static void
describe(struct subject *subject)
{
	struct subject *other = &subjects[below(SUBJECTS)];

	subject->kind = one_in(3) ? KIND_KEG : (enum zone_kind)below(ZONE_KINDS);
	subject->stages = one_in(2) ? (unsigned)below(STAGE_HELD) : 0;
	subject->limit = 0;
	if (subject->kind == KIND_SECONDARY && other->zone != NULL &&
	    (other->kind == KIND_KEG || other->kind == KIND_ALLOCF)) {
		subject->primary = other;
		subject->size = other->size;
		subject->align = other->align;
		subject->flags = other->flags;
		subject->stages =
		    (subject->stages & ~(unsigned)STAGE_INIT) | (other->stages & STAGE_INIT);
		other->secondaries++;
		return;
	}
	if (subject->kind == KIND_SECONDARY)
		subject->kind = KIND_KEG;
	subject->size = some(subject->kind == KIND_PCPU ? 256 : one_in(4) ? 300 * KIB : KIB);
	subject->align = subject->kind == KIND_CACHE ? 1 : (size_t)1 << below(one_in(8) ? 13 : 7);
	subject->flags = choose_flags(subject);
	/* These have no init, or slabs that outlive the zone. */
	if (subject->flags & (UMA_ZONE_ZINIT | UMA_ZONE_NOFREE) || subject->kind == KIND_CACHE ||
	    subject->kind == KIND_KVA)
		subject->stages &= ~(unsigned)STAGE_INIT;
}

static size_t
capacity(const struct subject *subject)
{
	return min_size(MOST_ITEMS, MOST_ZONE_BYTES / max_size(subject->size, subject->align));
}

static void
set_limit(struct subject *subject)
{
	subject->limit = some(capacity(subject));
	uma_zone_set_max(subject->zone, (int)subject->limit);
}

static void
create(struct subject *subject)
{
	describe(subject);
	must_succeed = true;
	make_zone(subject);
	must_succeed = false;
	if (subject->kind == KIND_KVA) {
		expect_memory();
		if (uma_zone_reserve_kva(subject->zone, (int)some(capacity(subject))))
			subject->limit = (size_t)uma_zone_get_max(subject->zone);
		else
			subject->kind = KIND_KEG;
		REQUIRE(subject->limit != 0 || may_lack_memory);
	} else if (one_in(3)) {
		set_limit(subject);
	} else if (subject->kind == KIND_KEG && one_in(4)) {
		uma_zone_reserve(subject->zone, (int)some(capacity(subject) / 4 + 1));
	}
}

static size_t
call_alloc(const struct subject *subject, void **items, size_t count, int flags)
{
	struct uma_zone_stats stats;

	if (subject->flags & UMA_ZONE_SMR) {
		*items = uma_zalloc_smr(subject->zone, flags);
	} else if (subject->kind == KIND_PCPU) {
		*items = uma_zalloc_pcpu(subject->zone, flags);
	} else if (one_in(8)) {
		return uma_zalloc_batch(subject->zone, items, some(count), flags);
	} else if (one_in(16) && subject->kind == KIND_KEG &&
	    (uma_get_zone_stats(subject->zone, &stats), stats.flags & UMA_ZONE_FIRSTTOUCH)) {
		int domain = (int)below(uma_ndomains());

		*items = uma_zalloc_domain(subject->zone, NULL, domain, flags);
		REQUIRE(*items == NULL || uma_item_domain(*items) == domain);
	} else {
		*items = uma_zalloc(subject->zone, flags);
	}
	return *items != NULL;
}

static bool
is_at_limit(const struct subject *subject)
{
	return subject->limit != 0 && subject->count >= subject->limit;
}

static int
choose_alloc_flags(bool may_wait)
{
	int flags = (one_in(4) ? M_ZERO : 0) | (one_in(16) ? M_USE_RESERVE : 0);

	if (may_wait && options->fault == NULL && conf.memory_limit == 0 && one_in(2))
		return flags | M_WAITOK;
	return flags | M_NOWAIT | (one_in(64) ? M_NOVM : 0);
}

static void
accept_item(struct subject *subject, unsigned char *item, int flags)
{
	REQUIRE(!is_at_limit(subject) && (uintptr_t)item % subject->align == 0);
	life_hold(item, subject->size, subject->stages);
	if (flags & M_ZERO || subject->flags & UMA_ZONE_ZINIT)
		REQUIRE(is_filled(item, subject->size, 0));
	fill(item, subject->size, byte_for(item));
	subject->items[subject->count++] = item;
}

static void
alloc_items(struct subject *subject)
{
	size_t end = min_size(subject->count + some(MOST_AT_ONCE), capacity(subject));
	void *items[MOST_AT_ONCE];

	while (subject->count < end) {
		int flags = choose_alloc_flags(!is_at_limit(subject));
		bool refusing = one_in(128);

		expect_memory();
		life_refusal_countdown = refusing ? some(64) : 0;
		size_t got = call_alloc(subject, items, end - subject->count, flags);
		bool refused = refusing && life_refusal_countdown == 0;

		life_refusal_countdown = 0;
		bool may_strand =
		    subject->limit != 0 && flags & M_NOWAIT && !conf.policy.recall_at_limit;

		REQUIRE(got != 0 || is_at_limit(subject) || may_strand || refused ||
		    may_lack_memory || flags & M_NOVM);
		for (size_t i = 0; i < got; i++)
			accept_item(subject, items[i], flags);
		if (got == 0)
			return;
	}
}

/* Takes the newest item out of the model, or any. */
static void *
surrender_item(struct subject *subject, bool newest)
{
	size_t index = newest ? subject->count - 1 : below(subject->count);
	unsigned char *item = subject->items[index];

	subject->items[index] = subject->items[--subject->count];
	REQUIRE(is_filled(item, subject->size, byte_for(item)));
	fill(item, subject->size, subject->flags & UMA_ZONE_ZINIT ? 0 : 0xdd);
	life_drop(item);
	return item;
}

static void
free_items(struct subject *subject, size_t count)
{
	bool smr = subject->flags & UMA_ZONE_SMR, batch = !smr && one_in(4), newest = one_in(2);
	void *items[MOST_ITEMS];

	for (size_t i = 0; i < count; i++) {
		items[i] = surrender_item(subject, newest);
		if (smr)
			uma_zfree_smr(subject->zone, items[i]);
		else if (!batch)
			uma_zfree(subject->zone, items[i]);
	}
	if (batch)
		uma_zfree_batch(subject->zone, items, count);
}

static void
destroy(struct subject *subject)
{
	if (subject->zone == NULL || subject->secondaries != 0)
		return;
	free_items(subject, subject->count);
	if (subject->kind == KIND_SECONDARY)
		subject->primary->secondaries--;
	else if (subject->kind == KIND_KVA || subject->flags & UMA_ZONE_NOFREE)
		bytes_outside_kegs += uma_zone_memory(subject->zone);
	uma_zdestroy(subject->zone);
	subject->zone = NULL;
}

static void
change_policy(const struct subject *subject)
{
	struct uma_policy policy;

	uma_zone_get_policy(subject->zone, &policy);
	policy.bucket_start_bytes = some(64 * KIB) - 1;
	policy.bucket_max_bytes = some(MIB) - 1;
	policy.bucket_max_items = some(1023) - 1;
	policy.cached_buckets = some(64) - 1;
	policy.cached_bytes = some(4 * MIB) - 1;
	policy.reuse_percent = some(100);
	bool *const switches[] = { &policy.grow_on_contention, &policy.grow_on_traffic,
		&policy.avoid_false_sharing, &policy.keep_empty_slabs, &policy.bucket_reuse,
		&policy.release_idle, &policy.pressure_trim, &policy.pressure_shrink,
		&policy.pressure_drain, &policy.pressure_purge_cpus, &policy.pressure_purge_soon,
		&policy.split_locks };

	for (size_t i = 0; i < COUNT_OF(switches); i++)
		*switches[i] = one_in(2);
	uma_zone_set_policy(subject->zone, &policy);
}

static int
any_request(void)
{
	return UMA_RECLAIM_DRAIN + (int)below(3);
}

static int
any_domain(void)
{
	return (int)below(uma_ndomains() + 1) - 1;
}

static void
tend(struct subject *subject)
{
	struct uma_zone_stats stats;

	switch (below(8)) {
	case 0:
		change_policy(subject);
		break;
	case 1:
		if (subject->limit != 0 && subject->kind != KIND_KVA)
			set_limit(subject);
		break;
	case 2:
		uma_zone_set_maxcache(subject->zone, (int)some(MOST_ITEMS) - 1);
		break;
	case 3:
		must_succeed = true;
		if ((subject->kind == KIND_KEG && conf.memory_limit == 0) ||
		    subject->kind == KIND_ALLOCF)
			uma_prealloc(subject->zone, (int)some(capacity(subject)));
		must_succeed = false;
		break;
	case 4:
		uma_zone_reclaim(subject->zone, UMA_RECLAIM_DRAIN_CPU);
		uma_get_zone_stats(subject->zone, &stats);
		REQUIRE(stats.cpu_items == 0 && stats.bucket_items == 0);
		break;
	case 5:
		uma_zone_reclaim_domain(subject->zone, any_request(), any_domain());
		break;
	default:
		destroy(subject);
	}
}

static void
use_zone(struct subject *subject)
{
	if (subject->zone == NULL)
		create(subject);
	else if (one_in(6))
		tend(subject);
	else if (one_in(2))
		alloc_items(subject);
	else if (subject->count != 0)
		free_items(subject, some(subject->count));
	REQUIRE(subject->zone == NULL || (size_t)uma_zone_get_cur(subject->zone) == subject->count);
}

static void
accept_block(struct block *block, unsigned char *base, size_t size)
{
	block->base = base;
	block->bytes = uma_malloc_usable_size(base);
	block->byte = byte_for(base);
	REQUIRE(block->bytes >= size && (uintptr_t)base % 16 == 0);
	life_hold(base, block->bytes, 0);
	fill(base, block->bytes, block->byte);
	bytes_outside_kegs += slab_in_pool(base) == NULL ? block->bytes : 0;
}

static void
surrender_block(const struct block *block)
{
	REQUIRE(uma_malloc_usable_size(block->base) == block->bytes);
	REQUIRE(is_filled(block->base, block->bytes, block->byte));
	life_drop(block->base);
	bytes_outside_kegs -= slab_in_pool(block->base) == NULL ? block->bytes : 0;
}

static size_t
any_size(void)
{
	return some(one_in(256) ? 80 * MIB : one_in(4) ? 4 * MIB : 16 * KIB);
}

static void
alloc_block(struct block *block)
{
	size_t size = any_size(), align = one_in(4) ? (size_t)1 << below(24) : 1;
	int flags = choose_alloc_flags(true);
	unsigned char *base;

	expect_memory();
	block->typed = one_in(3);
	if (block->typed)
		base = uma_kmalloc_aligned(size, align, model_type, flags);
	else if (flags & M_ZERO)
		base = uma_calloc(align = 1, size);
	else
		base = align > 1 ? uma_aligned_alloc(align, size) : uma_malloc(size);
	REQUIRE(base != NULL || may_lack_memory || (block->typed && flags & M_NOVM));
	if (base == NULL)
		return;
	REQUIRE((uintptr_t)base % align == 0);
	REQUIRE(!(flags & M_ZERO) || is_filled(base, size, 0));
	accept_block(block, base, size);
}

static void
resize_block(struct block *block)
{
	size_t size = one_in(2) ? any_size() : some(2 * block->bytes);

	surrender_block(block);
	expect_memory();
	unsigned char *base = block->typed ? uma_krealloc(block->base, size, model_type, M_NOWAIT)
					   : uma_realloc(block->base, size);

	REQUIRE(base != NULL || may_lack_memory);
	if (base == NULL) {
		base = block->base;
		size = block->bytes;
	}
	if (size >= block->bytes)
		REQUIRE(is_filled(base, block->bytes, block->byte));
	else
		REQUIRE(block_is_filled(base, min_size(size, FILLED_BYTES), block->byte));
	accept_block(block, base, size);
}

static void
free_block(struct block *block)
{
	if (block->base == NULL)
		return;
	surrender_block(block);
	if (block->typed)
		uma_kfree(block->base, model_type);
	else
		uma_mfree(block->base);
	block->base = NULL;
}

static void
use_blocks(void)
{
	for (size_t calls = some(16); calls > 0; calls--) {
		struct block *block = &blocks[below(BLOCKS)];

		if (block->base == NULL)
			alloc_block(block);
		else if (one_in(3))
			resize_block(block);
		else
			free_block(block);
	}
}

static void
switch_cpu(void)
{
	uma_vcpu_t *cpu = &cpus[below(CPUS)];

	uma_vcpu_bind(NULL);
	if (one_in(8)) {
		uma_vcpu_destroy(*cpu);
		*cpu = NULL;
	} else if (*cpu == NULL) {
		*cpu = uma_vcpu_create((unsigned)below(uma_ndomains()));
	}
	uma_vcpu_bind(*cpu);
}

static void
check_snapshot(void)
{
	struct uma_snapshot *snapshot = uma_snapshot_take();
	uint64_t typed_blocks = 0, typed_bytes = 0;

	for (const struct block *block = blocks; block < blocks + BLOCKS; block++) {
		typed_blocks += block->base != NULL && block->typed;
		typed_bytes += block->base != NULL && block->typed ? block->bytes : 0;
	}
	if (snapshot == NULL)
		return;
	const struct uma_heap_stats *heap = &snapshot->heap;

	REQUIRE(heap->in_use_bytes + heap->cpu_cache_bytes + heap->bucket_cache_bytes +
		heap->slab_free_bytes + heap->pool_free_bytes + heap->metadata_bytes ==
	    heap->resident_bytes);
	REQUIRE(snapshot->type_count != 0 || typed_blocks == 0);
	for (size_t i = 0; i < snapshot->type_count; i++)
		REQUIRE(snapshot->types[i].in_use == typed_blocks &&
		    snapshot->types[i].bytes == typed_bytes);
	uma_snapshot_free(snapshot);
}

static void
use_heap(void)
{
	switch (below(8)) {
	case 0:
		uma_reclaim_domain(any_request(), any_domain());
		break;
	case 1:
		uma_pressure_apply((enum uma_pressure)below(UMA_PRESSURE_CRITICAL + 1));
		break;
	case 2:
		uma_set_bucketdisable(one_in(4));
		break;
	case 3:
		uma_set_limit(one_in(4) ? some(64 * MIB) : SIZE_MAX);
		break;
	case 4:
		check_snapshot();
		break;
	default:
		uma_clock_step(some(30000) - 1);
	}
}

static void
free_everything(void)
{
	struct uma_heap_stats heap;

	for (size_t round = 0; round < 2 * SUBJECTS; round++)
		destroy(&subjects[round % SUBJECTS]);
	for (size_t i = 0; i < BLOCKS; i++)
		free_block(&blocks[i]);
	uma_malloc_type_destroy(model_type);
	uma_vcpu_bind(NULL);
	for (size_t i = 0; i < CPUS; i++) {
		uma_vcpu_destroy(cpus[i]);
		cpus[i] = NULL;
	}
	uma_set_bucketdisable(false);
	uma_set_limit(SIZE_MAX);
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	uma_get_heap_stats(&heap);
	REQUIRE(life_is_over() && borrowed == 0);
	/* Debug mode pads blocks, and keeps records of them. */
	if (conf.debug)
		return;
	REQUIRE(heap_validate() == bytes_outside_kegs && uma_size() == bytes_outside_kegs);
	REQUIRE(heap.resident_bytes == heap.metadata_bytes + bytes_outside_kegs);
}

void
model_run(struct random *random, const struct model_options *run_options)
{
	options = run_options;
	dice = random;
	os_fault = options->fault != NULL ? inject : NULL;
	uma_clock_step(0);
	/* So that the heap may start inside a call that is allowed to fail. */
	use_blocks();
	scatter_vcpus();
	for (size_t step = 1; step <= options->steps; step++) {
		size_t choice = below(16);

		if (choice < 9)
			use_zone(&subjects[below(SUBJECTS)]);
		else if (choice < 12)
			use_blocks();
		else if (choice < 15)
			switch_cpu();
		else
			use_heap();
		if (step % options->steps_per_validation == 0)
			REQUIRE(heap_validate() == bytes_outside_kegs || conf.debug);
	}
	free_everything();
	os_fault = NULL;
}
