/*
 * vcpu.c: making, recycling and binding virtual CPUs.
 */
#include "vcpu/vcpu.h"

#include <string.h>

#include "os/topology.h"

/* Live threads checked each time a CPU would have to be made. */
#define ORPHAN_PROBES 2
/* CPUs are mapped in batches that double up to this, so that a crowd leaves few mappings. */
#define MOST_PER_BATCH 64
#define FIXED_TABLE_BYTES ((size_t)SLOT_FIRST_FREE * SLOT_BYTES)

struct vcpus vcpus;
struct uma_vcpu vcpu_placeholder = { .fixed_table = closed_table, .table = closed_table };
THREAD_LOCAL struct uma_vcpu *vcpu_of_thread = &vcpu_placeholder;

void
vcpu_note_use_locked(struct uma_vcpu *vcpu, unsigned slot, bool used)
{
	ASSERT(lock_is_held(LOCK_VCPU));
	if (vcpu_uses(vcpu, slot) == used)
		return;
	_Atomic uint64_t *word = vcpu_used_word(vcpu, slot);

	poke(word, peek(word) ^ UINT64_C(1) << slot % 64);
	poke(&vcpu->used_words, (unsigned)max_size(peek(&vcpu->used_words), slot / 64 + 1));
}

unsigned
vcpu_next_used(struct uma_vcpu *vcpu, unsigned slot)
{
	for (slot++; slot / 64 < peek(&vcpu->used_words); slot = (slot | 63) + 1) {
		uint64_t word = peek(vcpu_used_word(vcpu, slot)) >> slot % 64;

		if (word != 0)
			return slot + lowest_bit(word);
	}
	return SLOT_NONE;
}

static void
set_bound(struct uma_vcpu *vcpu, bool bound)
{
	LOCK_SCOPE(&vcpu->lock, LOCK_VCPU);
	vcpu->bound = bound;
}

static void
give_back_locked(struct uma_vcpu *vcpu)
{
	ASSERT(lock_is_held(LOCK_VCPU_LIST) && vcpu->use != VCPU_SPARE);
	if (vcpu->use == VCPU_OF_THREAD)
		tally(&vcpus.threads, -1u);
	tally(&vcpus.in_use, -1u);
	tally(&vcpus.spare_count, 1);
	vcpu->use = VCPU_SPARE;
	vcpu->rested = false;
	vcpu->next_spare = vcpus.spares;
	vcpus.spares = vcpu;
}

/*
 * A thread whose first call comes after its last key destructor never hands its CPU back. Looking
 * at more CPUs than are made keeps the number lost that way bounded.
 */
static void
recover_orphans_locked(void)
{
	static struct uma_vcpu *cursor;

	for (unsigned i = 0; i < ORPHAN_PROBES && peek(&vcpus.newest) != NULL; i++) {
		cursor =
		    cursor != NULL && cursor->next != NULL ? cursor->next : peek(&vcpus.newest);
		if (cursor->use == VCPU_OF_THREAD && cursor->thread_id != 0 &&
		    os_thread_is_gone(cursor->thread_id)) {
			set_bound(cursor, false);
			give_back_locked(cursor);
		}
	}
}

static size_t
fixed_table_stride(void)
{
	return round_up(FIXED_TABLE_BYTES, os_page_size());
}

static struct affinity
affinity_for(unsigned id)
{
	size_t groups =
	    min_size((topology_cpus() + CPUS_PER_GROUP - 1) / CPUS_PER_GROUP, MOST_SHARDS);
	uint8_t group = (uint8_t)(id / CPUS_PER_GROUP % groups);

	return (struct affinity){ .shard = group, .ask_first = group };
}

/* A batch has its records first, so that walks and fork touch few pages, and then their tables. */
static struct uma_vcpu *
make_locked(void)
{
	static size_t left_in_batch;
	struct uma_vcpu *last = peek(&vcpus.newest), *vcpu;

	if (left_in_batch != 0) {
		vcpu = last + 1;
		vcpu->fixed_table = last->fixed_table + fixed_table_stride();
	} else {
		size_t count = last != NULL ? min_size(last->id + 1, MOST_PER_BATCH) : 1;
		size_t record_bytes = round_up(count * sizeof(*vcpu), os_page_size());

		vcpu = os_map_sparse(record_bytes + count * fixed_table_stride(), os_page_size());
		if (vcpu == NULL)
			return NULL;
		vcpu->fixed_table = (char *)vcpu + record_bytes;
		left_in_batch = count;
	}
	left_in_batch--;
	poke(&vcpu->table, closed_table);
	vcpu->next = peek(&vcpus.newest);
	vcpu->id = vcpu->next != NULL ? vcpu->next->id + 1 : 0;
	/* Counting the machine's CPUs reads a file, which a small program is spared. */
	if (vcpu->id >= CPUS_PER_GROUP)
		vcpu->affinity = affinity_for(vcpu->id);
	atomic_store(&vcpus.newest, vcpu);
	return vcpu;
}

struct uma_vcpu *
vcpu_take(enum vcpu_use use)
{
	int thread_id = use == VCPU_OF_THREAD && !os_never_threaded() ? os_thread_id() : 0;

	lock_acquire(&vcpus.lock, LOCK_VCPU_LIST);
	if (vcpus.spares == NULL && vcpus.bare_spares == NULL)
		recover_orphans_locked();
	bool bare = vcpus.spares == NULL;
	struct uma_vcpu **list = bare ? &vcpus.bare_spares : &vcpus.spares, *vcpu = *list;

	if (vcpu != NULL)
		*list = vcpu->next_spare;
	else
		vcpu = make_locked();
	tally(&vcpus.spare_count, bare ? 0 : -1u);
	if (vcpu != NULL) {
		vcpu->use = use;
		vcpu->thread_id = thread_id;
		tally(&vcpus.in_use, 1);
		tally(&vcpus.threads, use == VCPU_OF_THREAD);
	}
	lock_release(&vcpus.lock);
	/* A cache is read before it is written: two faults, of which one interrupts other CPUs. */
	if (vcpu != NULL && bare)
		os_advise(vcpu->fixed_table, SLOT_FIRST_SIDE * SLOT_BYTES, OS_POPULATE);
	return vcpu;
}

bool
vcpu_add_table(struct uma_vcpu *vcpu)
{
	char *table = os_map_sparse(TABLE_BYTES, os_page_size());

	if (table == NULL)
		return false;
	/* Nearly all of it is zeroes, which a core file sent down a pipe would spell out. */
	os_advise(table, TABLE_BYTES, OS_NO_DUMP);
	/* Under the lock, since its holders take the table for constant. */
	LOCK_SCOPE(&vcpu->lock, LOCK_VCPU);
	atomic_store(&vcpu->table, table);
	return true;
}

/* Sequentially consistent with strip_locked(): it sees this visitor, or this sees it at work. */
void
vcpus_begin_visit(void)
{
	atomic_fetch_add(&vcpus.visitors, 1);
	unsigned strips = atomic_load(&vcpus.strips);

	for (unsigned round = 0; strips % 2 != 0 && atomic_load(&vcpus.strips) == strips; round++)
		os_back_off(round);
}

static bool
strip_locked(struct uma_vcpu *vcpu, bool (*fold)(struct uma_vcpu *vcpu))
{
	ASSERT(lock_is_held(LOCK_VCPU_LIST) && !vcpu->bound);
	atomic_fetch_add(&vcpus.strips, 1);
	bool stripped = atomic_load(&vcpus.visitors) == 0 && fold(vcpu);

	if (stripped) {
		poke(&vcpu->used_words, 0);
		os_advise(vcpu->fixed_table, fixed_table_stride(), OS_PURGE);
		if (vcpu_has_table(vcpu) && os_unmap(vcpu_table(vcpu), TABLE_BYTES))
			atomic_store(&vcpu->table, closed_table);
	}
	atomic_fetch_add(&vcpus.strips, 1);
	return stripped;
}

enum spare_result
vcpus_strip_spare(enum spare_choice which, bool (*fold)(struct uma_vcpu *vcpu))
{
	LOCK_SCOPE(&vcpus.lock, LOCK_VCPU_LIST);
	struct uma_vcpu **link = &vcpus.spares, *vcpu;
	enum spare_result result = SPARE_NONE_LEFT;

	for (; (vcpu = *link) != NULL; link = &vcpu->next_spare) {
		if (vcpu_next_used(vcpu, SLOT_NONE) != SLOT_NONE)
			continue;
		result = SPARE_NONE_NOW;
		if ((which != SPARE_RESTED || vcpu->rested) && strip_locked(vcpu, fold))
			break;
	}
	if (vcpu != NULL) {
		*link = vcpu->next_spare;
		vcpu->next_spare = vcpus.bare_spares;
		vcpus.bare_spares = vcpu;
		tally(&vcpus.spare_count, -1u);
		result = SPARE_STRIPPED;
	} else if (which == SPARE_RESTED) {
		for (vcpu = vcpus.spares; vcpu != NULL; vcpu = vcpu->next_spare)
			vcpu->rested = true;
	}
	return result;
}

void
vcpu_run_on(struct uma_vcpu *vcpu)
{
	vcpu_of_thread = vcpu;
	FIXED_CACHES = vcpu->fixed_table;
	UMA_CACHES = closed_table;
}

void
vcpu_give_back(struct uma_vcpu *vcpu)
{
	LOCK_SCOPE(&vcpus.lock, LOCK_VCPU_LIST);
	give_back_locked(vcpu);
}

void
vcpu_set_domain(struct uma_vcpu *vcpu, unsigned domain)
{
	if (domain == peek(&vcpu->domain))
		return;
	poke(&vcpu->domain, domain);
	memset(vcpu_slot(vcpu, SLOT_LOCAL), 0, SLOT_BYTES);
}

bool
vcpu_bind(struct uma_vcpu *vcpu)
{
	struct uma_vcpu *old = vcpu_current();

	if (vcpu == old)
		return true;
	if (vcpu != &vcpu_placeholder) {
		lock_acquire(&vcpu->lock, LOCK_VCPU);
		bool in_use = vcpu->bound;

		vcpu->bound = true;
		lock_release(&vcpu->lock);
		if (in_use)
			return false;
	}
	vcpu_run_on(vcpu);
	if (old != &vcpu_placeholder) {
		old->affinity = this_thread.affinity;
		set_bound(old, false);
	}
	this_thread.affinity = vcpu->affinity;
	return true;
}

/* Their caches stay as they are, for the next owner or sweep, since most children soon exec. */
void
vcpus_after_fork(struct uma_vcpu *own, const struct uma_vcpu *bound)
{
	poke(&vcpus.visitors, 0);
	VCPU_FOREACH (vcpu) {
		if (vcpu != bound && vcpu->bound)
			vcpu->bound = false;
		if (vcpu == own)
			vcpu->thread_id = os_thread_id();
		else if (vcpu->use == VCPU_OF_THREAD || vcpu->use == VCPU_OF_READER)
			give_back_locked(vcpu);
	}
}

static void
clear_slot(struct uma_vcpu *vcpu, unsigned slot)
{
	_Atomic uint64_t *words = vcpu_slot(vcpu, slot);

	/* Word by word, since a sweep may still be looking at the cache for a hint. */
	for (size_t i = 0; i < SLOT_BYTES / sizeof(*words); i++)
		if (peek(&words[i]) != 0)
			poke(&words[i], 0);
}

void
vcpus_clear_slot(unsigned slot)
{
	clear_slot(&vcpu_placeholder, slot);
	vcpus_begin_visit();
	VCPU_FOREACH (vcpu) {
		lock_acquire(&vcpu->lock, LOCK_VCPU);
		clear_slot(vcpu, slot);
		lock_release(&vcpu->lock);
	}
	vcpus_end_visit();
}
