/*
 * epoch.c: sequence numbers and the scan of readers.
 *
 * A reader stores the write sequence in its slot, with no fence, and then reads shared data. A poll
 * loads the write sequence W, has membarrier fence every reader, and scans. A reader that the scan
 * misses stored its slot after that fence, so its loads come after everything unlinked before W
 * was taken. Hence all goals up to the least of W and the slots seen are met. Without membarrier,
 * readers are never `ready` and fence for themselves.
 */
#include "vcpu/epoch.h"

#include "pool/meta.h"

/* Sequences compare by their difference, so the two must stay well within half the range. */
#define MOST_DISTANCE (UINT32_MAX / 4)

struct smr *
epoch_create(const char *name, unsigned defer_limit)
{
	struct smr *smr = meta_alloc(sizeof(*smr));

	if (smr == NULL)
		return NULL;
	smr->slot = slot_take();
	if (smr->slot == SLOT_NONE) {
		meta_free(smr);
		return NULL;
	}
	smr->head = (struct uma_smr_head){ SMR_SEQ_INIT, smr->slot * SLOT_BYTES };
	poke(&smr->read_seq, SMR_SEQ_INIT);
	poke(&smr->fenced_seq, SMR_SEQ_INIT);
	poke(&smr->references, 1);
	smr->defer_limit = defer_limit;
	name_copy(smr->name, name);
	slot_publish(smr->slot, SLOT_SMR, smr);
	return smr;
}

void
epoch_release(struct smr *smr)
{
	if (atomic_fetch_sub(&smr->references, 1) != 1)
		return;
	epoch_wait(smr, epoch_advance(smr));
	slot_hide(smr->slot, SLOT_WITHDRAWN);
	vcpus_clear_slot(smr->slot);
	slot_give_back(smr->slot);
	meta_free(smr);
}

smr_seq_t
epoch_current(const struct smr *smr)
{
	return __atomic_load_n(&smr->head.write_seq, __ATOMIC_SEQ_CST);
}

smr_seq_t
epoch_advance(struct smr *smr)
{
	smr_seq_t goal = __atomic_add_fetch(&smr->head.write_seq, SMR_SEQ_INCR, __ATOMIC_SEQ_CST);

	if (unlikely(SMR_SEQ_DELTA(goal, peek(&smr->read_seq)) >= (smr_delta_t)MOST_DISTANCE))
		epoch_wait(smr, goal - MOST_DISTANCE / 4 * 2 + 1);
	return goal;
}

/* An update, so that the next advance carries the caller's unlinking to the readers who see it. */
smr_seq_t
epoch_next_goal(struct smr *smr)
{
	return __atomic_add_fetch(&smr->head.write_seq, 0, __ATOMIC_SEQ_CST) + SMR_SEQ_INCR;
}

/* Stores `seq` unless a later one is there. */
static void
raise_seq(_Atomic smr_seq_t *target, smr_seq_t seq)
{
	smr_seq_t old = atomic_load(target);

	while (SMR_SEQ_GT(seq, old) && !atomic_compare_exchange_weak(target, &old, seq))
		continue;
}

static struct epoch_reader *
reader_on(const struct smr *smr, struct uma_vcpu *vcpu)
{
	return vcpu_slot(vcpu, smr->slot);
}

/* The least of `seq` and the sequences at which current sections began. */
static smr_seq_t
oldest_section(struct smr *smr, smr_seq_t seq)
{
	vcpus_begin_visit();
	VCPU_FOREACH (vcpu) {
		smr_seq_t began =
		    __atomic_load_n(&reader_on(smr, vcpu)->shared.seq, __ATOMIC_SEQ_CST);

		if (began != SMR_SEQ_INVALID)
			seq = SMR_SEQ_MIN(seq, began);
	}
	vcpus_end_visit();
	return seq;
}

bool
epoch_is_met(struct smr *smr, smr_seq_t goal)
{
	/* A goal beyond the next advance is an old one that has wrapped around. */
	return SMR_SEQ_LEQ(goal, atomic_load_explicit(&smr->read_seq, memory_order_acquire)) ||
	    SMR_SEQ_GT(goal, epoch_current(smr) + SMR_SEQ_INCR);
}

bool
epoch_poll(struct smr *smr, smr_seq_t goal)
{
	if (epoch_is_met(smr, goal))
		return true;
	smr_seq_t now = epoch_current(smr), fenced = atomic_load(&smr->fenced_seq);

	if (SMR_SEQ_GT(goal, now)) /* A deferred goal. */
		return false;
	if (SMR_SEQ_GT(goal, fenced)) {
		/* A reader that shows already makes the fence pointless. */
		if (SMR_SEQ_LT(oldest_section(smr, now), goal))
			return false;
		os_membarrier();
		raise_seq(&smr->fenced_seq, now);
		fenced = now;
	}
	raise_seq(&smr->read_seq, oldest_section(smr, fenced));
	return epoch_is_met(smr, goal);
}

void
epoch_wait(struct smr *smr, smr_seq_t goal)
{
	if (epoch_is_met(smr, goal))
		return;
	epoch_forbid_section(smr, "wait");
	if (goal == epoch_current(smr) + SMR_SEQ_INCR)
		epoch_advance(smr);
	for (unsigned round = 0; !epoch_poll(smr, goal); round++)
		os_back_off(round);
}

void
epoch_enter_slow(struct smr *smr)
{
	ASSERT(vcpu_has_table(vcpu_current()));
	struct uma_smr_reader *reader = &reader_on(smr, vcpu_current())->shared;

	reader->ready = os_has_membarrier();
	/* An exchange is this reader's fence. */
	__atomic_exchange_n(&reader->seq, epoch_current(smr), __ATOMIC_SEQ_CST);
	epoch_current(smr);
}

bool
epoch_in_section(const struct smr *smr)
{
	return __atomic_load_n(&reader_on(smr, vcpu_current())->shared.seq, __ATOMIC_RELAXED) !=
	    SMR_SEQ_INVALID;
}

void
epoch_forbid_section(const struct smr *smr, const char *action)
{
	if (epoch_in_section(smr))
		panic("SMR %s: cannot %s inside a read section", smr->name, action);
}

/* The sections of threads that were not copied would never end. */
void
epoch_after_fork(struct smr *smr)
{
	VCPU_FOREACH (vcpu) {
		struct uma_smr_reader *reader = &reader_on(smr, vcpu)->shared;

		if (vcpu != vcpu_current() && reader->seq != SMR_SEQ_INVALID)
			reader->seq = SMR_SEQ_INVALID;
	}
}
