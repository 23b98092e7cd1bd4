/*
 * smr.c: the public calls of safe memory reclamation.
 */
#include "api/api.h"
#include "process/boot.h"

smr_t
smr_create(const char *name, int limit, int flags)
{
	char copy[NAME_SIZE];

	name_copy(copy, name);
	if (flags & ~(SMR_LAZY | SMR_DEFERRED))
		panic("SMR %s: unknown flags %#x", copy, (unsigned)flags);
	unsigned defer_limit = flags & SMR_DEFERRED && limit > 0 ? (unsigned)limit : 0;
	struct smr *smr = boot_heap() ? epoch_create(copy, defer_limit) : NULL;

	if (smr == NULL)
		panic("SMR %s: cannot create it: out of memory, or all slots are taken", copy);
	return smr;
}

void
smr_destroy(smr_t smr)
{
	smr_synchronize(smr);
	epoch_release(smr);
}

smr_seq_t
smr_current(smr_t smr)
{
	return epoch_current(smr);
}

smr_seq_t
smr_advance(smr_t smr)
{
	struct uma_vcpu *vcpu = smr->defer_limit > 1 ? thread_vcpu_with_table() : NULL;

	epoch_forbid_section(smr, "advance");
	if (vcpu != NULL) {
		struct epoch_reader *reader = vcpu_slot(vcpu, smr->slot);

		if (++reader->deferred < smr->defer_limit)
			return epoch_next_goal(smr);
		reader->deferred = 0;
	}
	return epoch_advance(smr);
}

bool
smr_poll(smr_t smr, smr_seq_t goal, bool wait)
{
	if (wait)
		epoch_wait(smr, goal);
	return wait || epoch_poll(smr, goal);
}

void
smr_wait(smr_t smr, smr_seq_t goal)
{
	epoch_wait(smr, goal);
}

void
smr_synchronize(smr_t smr)
{
	epoch_forbid_section(smr, "synchronize");
	epoch_wait(smr, epoch_advance(smr));
}

void
uma_smr_enter_slow(smr_t smr)
{
	if (!thread_insist_on_table())
		panic("SMR %s: no memory for a reader", smr->name);
	epoch_enter_slow(smr);
}
