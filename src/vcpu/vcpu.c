/*
 * vcpu.c: making, recycling and binding virtual CPUs.
 */
#include "vcpu/vcpu.h"

#include <string.h>

/* Live threads checked each time a CPU would have to be made. */
#define ORPHAN_PROBES 2

struct vcpus vcpus;
THREAD_LOCAL char *UMA_CACHES = vcpu_placeholder.table;

void
vcpu_note_use_locked(struct uma_vcpu *vcpu, unsigned slot, bool used)
{
	if (vcpu_uses(vcpu, slot) == used)
		return;
	poke(&vcpu->used[slot / 64], peek(&vcpu->used[slot / 64]) ^ UINT64_C(1) << slot % 64);
	poke(&vcpu->used_words, (unsigned)max_size(peek(&vcpu->used_words), slot / 64 + 1));
}

unsigned
vcpu_next_used(const struct uma_vcpu *vcpu, unsigned slot)
{
	for (slot++; slot / 64 < peek(&vcpu->used_words); slot = (slot | 63) + 1) {
		uint64_t word = peek(&vcpu->used[slot / 64]) >> slot % 64;

		if (word != 0)
			return slot + lowest_bit(word);
	}
	return SLOT_NONE;
}

static void
set_bound(struct uma_vcpu *vcpu, bool bound)
{
	lock_acquire(&vcpu->lock, LOCK_VCPU);
	vcpu->bound = bound;
	lock_release(&vcpu->lock);
}

static void
give_back_locked(struct uma_vcpu *vcpu)
{
	if (vcpu->use == VCPU_OF_THREAD)
		tally(&vcpus.threads, -1u);
	tally(&vcpus.in_use, -1u);
	vcpu->use = VCPU_SPARE;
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

static struct uma_vcpu *
make_locked(void)
{
	struct uma_vcpu *vcpu = os_map_sparse(sizeof(*vcpu), os_page_size());

	if (vcpu == NULL)
		return NULL;
	/* A cache is read before it is written: two faults, of which one interrupts other CPUs. */
	os_advise(
	    vcpu, offsetof(struct uma_vcpu, table[SLOT_FIRST_FREE * SLOT_BYTES]), OS_POPULATE);
	vcpu->next = peek(&vcpus.newest);
	vcpu->id = vcpu->next != NULL ? vcpu->next->id + 1 : 0;
	vcpu->affinity = affinity_for(vcpu->id);
	atomic_store(&vcpus.newest, vcpu);
	return vcpu;
}

struct uma_vcpu *
vcpu_take(enum vcpu_use use)
{
	int thread_id = use == VCPU_OF_THREAD && !os_never_threaded() ? os_thread_id() : 0;

	lock_acquire(&vcpus.lock, LOCK_VCPU_LIST);
	if (vcpus.spares == NULL)
		recover_orphans_locked();
	struct uma_vcpu *vcpu = vcpus.spares;

	if (vcpu != NULL)
		vcpus.spares = vcpu->next_spare;
	else
		vcpu = make_locked();
	if (vcpu != NULL) {
		vcpu->use = use;
		vcpu->thread_id = thread_id;
		tally(&vcpus.in_use, 1);
		tally(&vcpus.threads, use == VCPU_OF_THREAD);
	}
	lock_release(&vcpus.lock);
	return vcpu;
}

void
vcpu_give_back(struct uma_vcpu *vcpu)
{
	lock_acquire(&vcpus.lock, LOCK_VCPU_LIST);
	give_back_locked(vcpu);
	lock_release(&vcpus.lock);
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
	UMA_CACHES = vcpu->table;
	lock_thread_vcpu = vcpu;
	if (old != &vcpu_placeholder) {
		old->affinity = affinity;
		set_bound(old, false);
	}
	affinity = vcpu->affinity;
	return true;
}

/* Their caches stay as they are, for the next owner or sweep, since most children soon exec. */
void
vcpus_after_fork(struct uma_vcpu *own, const struct uma_vcpu *bound)
{
	VCPU_FOREACH (vcpu) {
		if (vcpu != bound && vcpu->bound)
			vcpu->bound = false;
		if (vcpu == own)
			vcpu->thread_id = os_thread_id();
		else if (vcpu->use == VCPU_OF_THREAD || vcpu->use == VCPU_OF_READER)
			give_back_locked(vcpu);
	}
}

void
vcpus_clear_slot(unsigned slot)
{
	static const char zeroes[SLOT_BYTES];

	VCPU_FOREACH (vcpu) {
		lock_acquire(&vcpu->lock, LOCK_VCPU);
		/* Reading an untouched page costs no memory; writing does. */
		if (memcmp(vcpu_slot(vcpu, slot), zeroes, SLOT_BYTES) != 0)
			memset(vcpu_slot(vcpu, slot), 0, SLOT_BYTES);
		lock_release(&vcpu->lock);
	}
}
