/*
 * epoch.h: the writer's side of safe memory reclamation.
 */
#pragma once

#include <uma/smr.h>

#include "base/report.h"
#include "vcpu/vcpu.h"

/* A context's slot in a virtual CPU. */
struct epoch_reader {
	struct uma_smr_reader shared;
	unsigned deferred; /* Advances put off so far. */
};

/* Zones that share a context, and its creator, each hold a reference. */
struct smr {
	struct uma_smr_head head; /* Alone in its line, which every reader loads. */

	alignas(CACHE_LINE) _Atomic smr_seq_t read_seq; /* Every goal up to here is met. */
	_Atomic smr_seq_t fenced_seq; /* Sections that began before this are visible to a scan. */
	_Atomic unsigned references;
	unsigned slot;
	unsigned defer_limit;
	char name[NAME_SIZE];
};

/* NULL if memory or slots have run out. */
struct smr *epoch_create(const char *name, unsigned defer_limit);
void epoch_release(struct smr *smr);

smr_seq_t epoch_current(const struct smr *smr);
smr_seq_t epoch_advance(struct smr *smr);
/* The goal that the next advance will return. */
smr_seq_t epoch_next_goal(struct smr *smr);
/* Whether a goal is already known to be met; scans no reader. */
bool epoch_is_met(struct smr *smr, smr_seq_t goal);
bool epoch_poll(struct smr *smr, smr_seq_t goal);
void epoch_wait(struct smr *smr, smr_seq_t goal);

/* The thread must have a virtual CPU with a large table. */
void epoch_enter_slow(struct smr *smr);
bool epoch_in_section(const struct smr *smr);
/* Aborts inside a read section, where `action` could never finish. */
void epoch_forbid_section(const struct smr *smr, const char *action);
void epoch_after_fork(struct smr *smr);
